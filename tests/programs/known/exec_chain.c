// One pid, three images: nothing may be overwritten or left unflushed, and a failed exec must not stop recording.
//
// expect: leak_in_first_image any 1 6601
// expect: leak_after_failed_exec any 1 6603
// expect: leak_in_second_image any 1 6605
// expect: leak_in_last_image definite 1 6607
// exit: 6
#include "known.h"

SITE void leak_in_first_image(void)
{
    LOSE(6601);
}
SITE void leak_after_failed_exec(void)
{
    LOSE(6603);
}
SITE void leak_in_second_image(void)
{
    LOSE(6605);
}
SITE void leak_in_last_image(void)
{
    LOSE(6607);
}
int main(int argc, char **argv)
{
    if (argc == 1) {
        leak_in_first_image();
        execl("/nonexistent/program", "program", (char *)NULL);
        leak_after_failed_exec();
        scrub();
        execl(argv[0], argv[0], "second", (char *)NULL);
        MUST(0);
    }
    if (!strcmp(argv[1], "second")) {
        char *next[] = {argv[0], "last", NULL};
        leak_in_second_image();
        scrub();
        execve(argv[0], next, environ);
        MUST(0);
    }
    leak_in_last_image();
    scrub();
    return 6;
}
