/* Reloads a configuration twenty times, as a daemon does on SIGHUP. Two of its error paths leak:
 *
 *   - a line without `=` returns early and loses the copy of the line;
 *   - a repeated key overwrites the old value without freeing it. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

struct option {
    struct option *next;
    char *key, *value;
};

struct config {
    struct option *options;
    int bad_lines;
};

static const char *const lines[] = {
    "listen=127.0.0.1:8080", "workers=4", "log_level=info", "include mime.types", "log_level=debug", "root=/srv/www",
};

static NOINLINE void config_set(struct config *config, const char *key, const char *value)
{
    struct option *option = config->options;
    while (option && strcmp(option->key, key) != 0)
        option = option->next;
    if (!option) {
        option = calloc(1, sizeof *option);
        if (!option)
            abort();
        option->key = strdup(key);
        option->next = config->options;
        config->options = option;
    }
    option->value = strdup(value);
}

static NOINLINE bool parse_line(struct config *config, const char *line)
{
    char *copy = strdup(line);
    char *equals = copy ? strchr(copy, '=') : NULL;
    if (!equals)
        return false;
    *equals = '\0';
    config_set(config, copy, equals + 1);
    free(copy);
    return true;
}

static NOINLINE struct config *config_load(void)
{
    struct config *config = calloc(1, sizeof *config);
    if (!config)
        abort();
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        config->bad_lines += !parse_line(config, lines[i]);
    return config;
}

static NOINLINE void config_free(struct config *config)
{
    while (config->options) {
        struct option *option = config->options;
        config->options = option->next;
        free(option->key);
        free(option->value);
        free(option);
    }
    free(config);
}

int main(void)
{
    int bad_lines = 0;
    for (int reload = 0; reload < 20; reload++) {
        struct config *config = config_load();
        bad_lines += config->bad_lines;
        config_free(config);
    }
    printf("confload: skipped %d lines\n", bad_lines);
    return 0;
}
