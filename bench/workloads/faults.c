/* faults COUNT: takes so many page faults, under a few thousand different call chains. perf can sample every
 * fault, which gives a million chains in seconds. */
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 4096, PAGES = 256, DEPTH = 12 };

static volatile char *pages;
static unsigned long done;

static void leaf(void)
{
    if (done % PAGES == 0)
        madvise((void *)pages, (size_t)PAGES * PAGE, MADV_DONTNEED);
    pages[done++ % PAGES * PAGE] = 1;
}

static void half(void)
{
    leaf();
}

static void descend(unsigned path, int depth);

static void left(unsigned path, int depth)
{
    descend(path, depth);
}

static void right(unsigned path, int depth)
{
    descend(path, depth);
}

static void descend(unsigned path, int depth)
{
    if (depth)
        (path & 1 ? left : right)(path >> 1, depth - 1);
    else
        (path & 1 ? half : leaf)();
}

int main(int argc, char **argv)
{
    pages = mmap(NULL, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc != 2 || pages == MAP_FAILED)
        return 2;
    for (unsigned long count = strtoul(argv[1], NULL, 10); done < count;) {
        unsigned path = (unsigned)(done * 2654435761U) >> 12;
        descend(path, (int)(done % DEPTH));
    }
    return 0;
}
