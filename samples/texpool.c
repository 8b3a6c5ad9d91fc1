/* A renderer that hands out textures as small integers from a fixed table, and keeps their mipmaps in a pool of its
 * own. A heap tool sees neither. With leaktrail.h, the report names the textures that a failed load forgot, with their
 * files, and the use of one that had been destroyed. */
#include <leaktrail.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

enum { TEXTURES = 256, LEVELS = 40, TEXTURES_PER_LEVEL = 24, NO_TEXTURE = -1 };

typedef int texture_t;

struct mipmap {
    struct mipmap *next_free;
    unsigned char texels[1016];
};

static struct mipmap mipmaps[TEXTURES], *free_mipmaps;
static struct mipmap *textures[TEXTURES];
static texture_t last_texture;

static NOINLINE struct mipmap *mipmap_take(void)
{
    struct mipmap *mipmap = free_mipmaps;
    if (!mipmap)
        abort();
    free_mipmaps = mipmap->next_free;
    leaktrail_pool_allocate(mipmaps, "struct mipmap", mipmap, sizeof *mipmap);
    return mipmap;
}

static NOINLINE void mipmap_give_back(struct mipmap *mipmap)
{
    leaktrail_pool_free(mipmaps, mipmap);
    mipmap->next_free = free_mipmaps;
    free_mipmaps = mipmap;
}

static NOINLINE texture_t texture_create(const char *file)
{
    struct mipmap *mipmap = mipmap_take();
    do
        last_texture = (last_texture + 1) % TEXTURES;
    while (textures[last_texture]);
    textures[last_texture] = mipmap;
    leaktrail_acquire("texture_t", last_texture);
    leaktrail_label("texture_t", last_texture, file);
    return last_texture;
}

static NOINLINE void texture_destroy(texture_t texture)
{
    leaktrail_release("texture_t", texture);
    mipmap_give_back(textures[texture]);
    textures[texture] = NULL;
}

static NOINLINE unsigned texture_draw(texture_t texture)
{
    leaktrail_use("texture_t", texture);
    return textures[texture] != NULL;
}

static NOINLINE texture_t texture_load(int level, int number)
{
    char file[64];
    snprintf(file, sizeof file, "level%d/wall%d.png", level, number);
    texture_t texture = texture_create(file);
    if (level % 10 == 7 && number == 3)
        return NO_TEXTURE; /* the file is damaged, and the texture is forgotten */
    return texture;
}

static NOINLINE unsigned play_level(int level)
{
    texture_t walls[TEXTURES_PER_LEVEL];
    unsigned drawn = 0;
    for (int i = 0; i < TEXTURES_PER_LEVEL; i++)
        walls[i] = texture_load(level, i);
    for (int i = 0; i < TEXTURES_PER_LEVEL; i++)
        if (walls[i] != NO_TEXTURE) {
            drawn += texture_draw(walls[i]);
            texture_destroy(walls[i]);
        }
    /* The closing credits roll over a wall that is gone. */
    return drawn + (level == LEVELS ? texture_draw(walls[0]) : 0);
}

int main(void)
{
    for (int i = 0; i < TEXTURES; i++) {
        mipmaps[i].next_free = free_mipmaps;
        free_mipmaps = &mipmaps[i];
    }
    unsigned drawn = 0;
    for (int level = 1; level <= LEVELS; level++) {
        if (level == LEVELS / 2)
            leaktrail_mark("halfway");
        drawn += play_level(level);
    }
    printf("drew %u walls\n", drawn);
    return 0;
}
