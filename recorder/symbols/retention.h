/* Names the variables and members that point at blocks. See namer.h for what each call answers. */
#pragma once

#include "recorder/symbols/named_rows.h"

void retention_first_word(struct named_rows *rows, site_id site, module_id module, uint64_t address);
string_id retention_variable(struct named_rows *rows, module_id module, enum symbol_kind kind, uint64_t address,
                             site_id site);
string_id retention_member(struct named_rows *rows, site_id holder, uint64_t offset, site_id site);
