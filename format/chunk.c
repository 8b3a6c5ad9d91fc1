#include "format/chunk.h"

#include <endian.h>
#include <string.h>
#include <xxhash.h>

static const uint8_t magic[8] = {0x89, 'T', 'R', 'A', 'I', 'L', '\r', '\n'};

static void put_word(uint8_t *bytes, uint32_t word)
{
    word = htole32(word);
    memcpy(bytes, &word, sizeof word);
}

static uint32_t get_word(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return le32toh(word);
}

void file_header_encode(uint8_t bytes[FILE_HEADER_BYTES], struct file_header header)
{
    memcpy(bytes, magic, sizeof magic);
    put_word(bytes + 8, header.version);
    put_word(bytes + 12, header.salt);
}

bool file_header_matches(const uint8_t *bytes, size_t size)
{
    return memcmp(bytes, magic, size < sizeof magic ? size : sizeof magic) == 0;
}

struct file_header file_header_decode(const uint8_t bytes[FILE_HEADER_BYTES])
{
    return (struct file_header){get_word(bytes + 8), get_word(bytes + 12)};
}

uint32_t chunk_checksum(const void *payload, size_t size)
{
    return (uint32_t)XXH3_64bits(payload, size);
}

static uint32_t header_checksum(const uint8_t *bytes, uint32_t salt, uint64_t offset)
{
    return (uint32_t)XXH3_64bits_withSeed(bytes, 12, ((uint64_t)salt << 32) + offset);
}

void chunk_header_encode(uint8_t bytes[CHUNK_HEADER_BYTES], struct chunk_header header, uint32_t salt, uint64_t offset)
{
    put_word(bytes, header.kind);
    put_word(bytes + 4, header.size);
    put_word(bytes + 8, header.checksum);
    put_word(bytes + 12, header_checksum(bytes, salt, offset));
}

bool chunk_header_decode(const uint8_t bytes[CHUNK_HEADER_BYTES], struct chunk_header *header, uint32_t salt,
                         uint64_t offset)
{
    *header = (struct chunk_header){get_word(bytes), get_word(bytes + 4), get_word(bytes + 8)};
    return get_word(bytes + 12) == header_checksum(bytes, salt, offset) && header->size <= MAX_CHUNK_BYTES;
}
