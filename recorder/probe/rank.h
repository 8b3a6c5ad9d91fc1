/* A process's place in an MPI job, as its launcher tells it before MPI_Init. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The value of a variable in a list like `environ`, or NULL. */
static inline char *environment_value(char *const *entries, const char *name)
{
    size_t length = strlen(name);
    for (; entries && *entries; entries++)
        if (**entries == *name && !strncmp(*entries, name, length) && (*entries)[length] == '=')
            return *entries + length + 1;
    return NULL;
}

/* Gives -1 for what is unknown. */
static inline void rank_from_environment(char *const *entries, int32_t *rank, int32_t *ranks)
{
    static const struct {
        char rank[24], ranks[24];
    } launchers[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"},
        {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
        {"PALS_RANKID", "PMI_SIZE"},
        {"SLURM_PROCID", "SLURM_NTASKS"},
    };
    *rank = *ranks = -1;
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers && *rank < 0; i++) {
        const char *own = environment_value(entries, launchers[i].rank);
        const char *all = own ? environment_value(entries, launchers[i].ranks) : NULL;
        if (own && *own >= '0' && *own <= '9') {
            *rank = (int32_t)strtol(own, NULL, 10);
            *ranks = all ? (int32_t)strtol(all, NULL, 10) : -1;
        }
    }
}
