/* Records the descriptors that programs get through syscall(), as they must for calls that libc has no function for. */
#pragma once

/* Stands in for syscall() in other modules. It is not exported, since the probe makes its own calls that way. */
__attribute__((visibility("hidden"))) long raw_call(long number, long a, long b, long c, long d, long e, long f);
