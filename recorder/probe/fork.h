/* Follows a forked child, which inherits the collector's picture of its parent. */
#pragma once

void fork_install(void);
