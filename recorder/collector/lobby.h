/* The collector's side of the lobby, where new programs ask for a channel and `snapshot` asks for a scan. */
#pragma once

#include "recorder/collector/collector.h"

bool lobby_open(struct collector *collector, const char *trace_path, struct error *error);
void lobby_serve(struct collector *collector);
/* Frees the seats of processes that died in them. */
void lobby_sweep(struct collector *collector);
void lobby_close(struct collector *collector);
