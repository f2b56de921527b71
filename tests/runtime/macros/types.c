/* Every macro, with every type of argument. It is compiled as C and as C++. For each message, it also prints
 * what printf makes of it. */
#include <runnel_trace.h>

#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#define SAY(...)                                                                                             \
    do {                                                                                                     \
        RUNNEL_LOG(__VA_ARGS__);                                                                             \
        printf(__VA_ARGS__);                                                                                 \
        putchar('\0');                                                                                       \
    } while (0)

#define PASS_ON(name, field) RUNNEL_EVENT(name, field)

enum color { RED, GREEN };

struct request {
    unsigned flag : 1;
    int delta : 5;
    const char *path;
};

static void numbers(void)
{
    const bool yes = true;
    const signed char s8 = SCHAR_MIN;
    const unsigned char u8 = UCHAR_MAX;
    const short s16 = SHRT_MIN;
    const unsigned short u16 = USHRT_MAX;
    volatile int s32 = INT_MIN;
    const unsigned u32 = UINT_MAX;
    const long long s64 = LLONG_MIN;
    const unsigned long long u64 = ULLONG_MAX;
    const char letter = 'A';
    const enum color color = GREEN;
    const float f32 = 0.1F;
    const double f64 = -2.5e300;
    const long double wide = 0.25L;
    RUNNEL_EVENT("integers", yes, s8, u8, s16, u16, s32, u32, s64, u64, letter, color, sizeof(char));
    RUNNEL_EVENT("reals", f32, f64, wide);
}

static void names(const struct request *request)
{
    const int event = 1, Bool = 2, _x = 3, arg6 = 4;
    const char *nothing = NULL;
    const int *nowhere = NULL;
    char array[8] = "array";
    RUNNEL_EVENT("bare");
    RUNNEL_EVENT("members", request->flag, request->delta, request->path, strlen("a,\"b"), ',');
    RUNNEL_EVENT("awkward", event, Bool, _x, event, arg6, event + 1, sizeof _x);
    RUNNEL_EVENT("pointers", nothing, nowhere, array, RUNNEL_FIELD(literal, "caf\xC3\xA9"));
    PASS_ON("passed on", RUNNEL_FIELD(sum, event + Bool));
    RUNNEL_EVENT_AT(RUNNEL_LEVEL_ERROR, "a \"name\"\\\t\xC3\xA9\xFF");
}

static void messages(void)
{
    const char unended[3] = { 'a', 'b', 'c' };
    const unsigned char bytes[] = "bytes";
    const size_t size = 512;
    const char *path = "/etc/hosts", *message = "taken";
    const signed char small = -3;
    const short half = SHRT_MIN;
    RUNNEL_LOG_AT(RUNNEL_LEVEL_WARNING, "read %zu bytes of %s, %s", size, path, message);
    printf("read 512 bytes of /etc/hosts, taken%c", '\0');
    SAY("no arguments, 100%% \"quoted\" \\ \n\t\001 7");
    SAY("%d %i %u %x %X %o %c", INT_MIN, -1, UINT_MAX, 0xABCU, 0xABCU, 8U, 'z');
    SAY("[%5d] [%-5d] [%05d] [%+d] [% d] [%.3d] [%6.3d] [%.0d]", 42, 42, -42, 42, 42, 7, -7, 0);
    SAY("[%#x] [%#X] [%#o] [%#x] [%#o] [%#010x] [%#.0o]", 255U, 255U, 8U, 0U, 0U, 255U, 0U);
    SAY("%hhd %hhu %hd %ld %lld %llu %zu %" PRIx64, small, bytes[0], half, LONG_MIN, LLONG_MIN, ULLONG_MAX,
        size, UINT64_MAX);
    SAY("%f %.2f %10.3e %-10g| %+G %a %010.2f %#.0f %Lf", 1.5, 2.675, 12345.678, 1e-5, 1e20, 1.0, -3.14159,
        3.0, 0.5L);
    SAY("%f %F %08f %g %014A %.1f", HUGE_VAL, -HUGE_VAL, HUGE_VAL, -0.0, 255.5, DBL_MAX);
    SAY("[%s] [%8s] [%-8s] [%.2s] [%.3s] [%.*s] [%s]", "", "right", "left", "cut", unended, 3, unended,
        bytes);
    SAY("[%*d] [%*d] [%.*f] [%.*s]", 4, 1, -4, 1, 1, 0.25, -1, "all");
}

static int recurse(int depth)
{
    RUNNEL_SCOPE("level", depth);
    RUNNEL_SCOPE_AT(RUNNEL_LEVEL_DEBUG, __func__);
    RUNNEL_COUNTER("depth", depth);
    return depth ? recurse(depth - 1) : 0;
}

#ifdef __cplusplus
#include <string>

enum class Size : unsigned char { large = 200 };

template <typename T> static void in_template(const T &value)
{
    RUNNEL_EVENT("template", value);
}

inline void in_inline_function(int &number)
{
    RUNNEL_SCOPE("thrown", number);
    throw number;
}

static void only_in_cplusplus()
{
    int number = 5;
    in_template(Size::large);
    in_template(std::string("held"));
    in_template(nullptr);
    try {
        in_inline_function(number);
    } catch (int) {
        [&] { RUNNEL_EVENT("lambda", number, std::to_string(number) + " as a temporary of some length"); }();
    }
}
#endif

int main(void)
{
    const struct request request = { 1, -16, "/" };
    numbers();
    names(&request);
    messages();
    recurse(1);
    RUNNEL_BEGIN("job", 7, request.path);
    RUNNEL_END("job", 7ULL);
#ifdef __cplusplus
    only_in_cplusplus();
#endif
    return 0;
}
