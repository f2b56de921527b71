/* What the macros of runnel_trace.h expand to. Nothing here is for programs to use.
 *
 * Each use of a macro is a site: a constant description, and a word of state that the library sets when the
 * site is first reached. The arguments go to the library as an array of 64-bit words. */
#ifndef RUNNEL_TRACE_SITES_H
#define RUNNEL_TRACE_SITES_H

#include <runnel_rt.h>

#ifdef __cplusplus
#include <type_traits>
#endif

/* Calls F for each argument but the first. */
#define RUNNEL_RT_EACH(F, ...) RUNNEL_RT_JOIN(RUNNEL_RT_EACH_, RUNNEL_RT_COUNT(__VA_ARGS__))(F, __VA_ARGS__)
#define RUNNEL_RT_EACH_0(F, first)
#define RUNNEL_RT_EACH_1(F, first, x) F(x)
#define RUNNEL_RT_EACH_2(F, first, x, ...) F(x) RUNNEL_RT_EACH_1(F, first, __VA_ARGS__)
#define RUNNEL_RT_EACH_3(F, first, x, ...) F(x) RUNNEL_RT_EACH_2(F, first, __VA_ARGS__)
#define RUNNEL_RT_EACH_4(F, first, x, ...) F(x) RUNNEL_RT_EACH_3(F, first, __VA_ARGS__)
#define RUNNEL_RT_EACH_5(F, first, x, ...) F(x) RUNNEL_RT_EACH_4(F, first, __VA_ARGS__)
#define RUNNEL_RT_EACH_6(F, first, x, ...) F(x) RUNNEL_RT_EACH_5(F, first, __VA_ARGS__)
#define RUNNEL_RT_EACH_7(F, first, x, ...) F(x) RUNNEL_RT_EACH_6(F, first, __VA_ARGS__)
#define RUNNEL_RT_EACH_8(F, first, x, ...) F(x) RUNNEL_RT_EACH_7(F, first, __VA_ARGS__)
#define RUNNEL_RT_EACH_9(F, first, x, ...) F(x) RUNNEL_RT_EACH_8(F, first, __VA_ARGS__)
#define RUNNEL_RT_EACH_10(F, first, x, ...) F(x) RUNNEL_RT_EACH_9(F, first, __VA_ARGS__)
#define RUNNEL_RT_EACH_11(F, first, x, ...) F(x) RUNNEL_RT_EACH_10(F, first, __VA_ARGS__)
#define RUNNEL_RT_EACH_12(F, first, x, ...) F(x) RUNNEL_RT_EACH_11(F, first, __VA_ARGS__)
#define RUNNEL_RT_COUNT(...)                                                                                 \
    RUNNEL_RT_PICK(__VA_ARGS__, TOO_MANY_FIELDS, TOO_MANY_FIELDS, TOO_MANY_FIELDS, 12, 11, 10, 9, 8, 7, 6,   \
                   5, 4, 3, 2, 1, 0, ~)
#define RUNNEL_RT_PICK(first, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, count, ...) count
#define RUNNEL_RT_FIRST(first, ...) first
#define RUNNEL_RT_JOIN(a, b) RUNNEL_RT_PASTE(a, b)
#define RUNNEL_RT_PASTE(a, b) a##b

/* With this, -finstrument-functions leaves the helpers out. */
#define RUNNEL_RT_HELPER __attribute__((__always_inline__, __no_instrument_function__, __unused__)) inline

#ifdef __cplusplus
extern "C" {
#endif

/* Kinds of site. The last tells of the program's state, and is recorded whichever events are chosen. */
enum {
    RUNNEL_RT_EVENT,
    RUNNEL_RT_SCOPE,
    RUNNEL_RT_LOG,
    RUNNEL_RT_COUNTER,
    RUNNEL_RT_BEGIN,
    RUNNEL_RT_END,
    RUNNEL_RT_STATE
};

/* Types of argument. The size in bytes is added to the first three. */
enum {
    RUNNEL_RT_UNSIGNED = 0x10,
    RUNNEL_RT_SIGNED = 0x20,
    RUNNEL_RT_FLOAT = 0x30,
    RUNNEL_RT_BOOLEAN = 0x40,
    RUNNEL_RT_POINTER = 0x50,
    RUNNEL_RT_STRING = 0x60,
    RUNNEL_RT_SIZED_STRING = 0x70 /* The address of a runnel_rt_string. */
};

/* States of a site. Any higher one stands for its event class. */
enum { RUNNEL_RT_OFF, RUNNEL_RT_UNRESOLVED };

enum { RUNNEL_RT_MOST_FIELDS = 12 };

typedef struct runnel_rt_string {
    const char *text;
    size_t size;
} runnel_rt_string;

/* One for each program or shared library, so that its sites are forgotten when it is unloaded. */
typedef struct runnel_rt_module {
    void *own[4];
} runnel_rt_module;

typedef struct runnel_rt_description {
    runnel_rt_module *module;
    const char *name;      /* Or the format. */
    const char *arguments; /* As the source spells them, the name included. */
    uint8_t kind, level;
    uint8_t types[RUNNEL_RT_MOST_FIELDS + 2]; /* Up to a zero. */
} runnel_rt_description;

typedef struct runnel_rt_site {
    uint32_t state, is_listed;
    struct runnel_rt_site *next;
} runnel_rt_site;

/* Each source file calls both, once. */
RUNNEL_API void runnel_rt_add_module(runnel_rt_module *module);
RUNNEL_API void runnel_rt_remove_module(runnel_rt_module *module);

/* Returns the site's new state, which is not RUNNEL_RT_UNRESOLVED. */
RUNNEL_API uint32_t runnel_rt_resolve(runnel_rt_site *site, const runnel_rt_description *description);

/* Traces an event of the class that `state` stands for. A scope's end has the state after its begin's. */
RUNNEL_API void runnel_rt_trace(uint32_t state, const uint64_t *values);

/* Never called or defined. It makes the compiler check a format. */
int runnel_rt_check_format(const char *format, ...) __attribute__((__format__(__printf__, 1, 2)));

#ifndef RUNNEL_TRACE_DISABLE
extern __attribute__((__visibility__("hidden"))) runnel_rt_module runnel_rt_this_module;
__attribute__((__weak__)) runnel_rt_module runnel_rt_this_module; /* NOLINT(misc-definitions-in-headers) */

/* With this priority, the program's own constructors and destructors may trace too. */
__attribute__((__constructor__(101), __no_instrument_function__)) static void runnel_rt_on_load(void)
{
    runnel_rt_add_module(&runnel_rt_this_module);
}

__attribute__((__destructor__(101), __no_instrument_function__)) static void runnel_rt_on_unload(void)
{
    runnel_rt_remove_module(&runnel_rt_this_module);
}
#endif

#ifdef __cplusplus
}

/* For each type that can be traced: its code, and what converts it to a word. */
template <typename T, typename = void> struct runnel_rt_type {
    static_assert(sizeof(T) == 0, "a field must be a number, an enumeration, a pointer or a string");
};

#define RUNNEL_RT_TYPE_IF(...)                                                                               \
    template <typename T> struct runnel_rt_type<T, typename std::enable_if<(__VA_ARGS__)>::type>

RUNNEL_RT_TYPE_IF(std::is_integral<T>::value && sizeof(T) <= 8)
{
    static constexpr uint8_t code =
        std::is_same<T, bool>::value
            ? +RUNNEL_RT_BOOLEAN
            : (std::is_signed<T>::value ? RUNNEL_RT_SIGNED : RUNNEL_RT_UNSIGNED) + sizeof(T);
    static RUNNEL_RT_HELPER uint64_t word(T value)
    {
        return static_cast<uint64_t>(value);
    }
};

RUNNEL_RT_TYPE_IF(std::is_enum<T>::value)
{
    static constexpr uint8_t code = runnel_rt_type<typename std::underlying_type<T>::type>::code;
    static RUNNEL_RT_HELPER uint64_t word(T value)
    {
        return static_cast<uint64_t>(value);
    }
};

RUNNEL_RT_TYPE_IF(std::is_floating_point<T>::value)
{
    typedef typename std::conditional<sizeof(T) == 4, float, double>::type stored;
    static constexpr uint8_t code = RUNNEL_RT_FLOAT + sizeof(stored);
    static RUNNEL_RT_HELPER uint64_t word(T value)
    {
        const stored number = static_cast<stored>(value);
        typename std::conditional<sizeof(T) == 4, uint32_t, uint64_t>::type bits;
        __builtin_memcpy(&bits, &number, sizeof bits);
        return bits;
    }
};

RUNNEL_RT_TYPE_IF(std::is_pointer<T>::value || std::is_same<T, decltype(nullptr)>::value)
{
    static constexpr uint8_t code = std::is_same<T, char *>::value || std::is_same<T, const char *>::value
                                        ? RUNNEL_RT_STRING
                                        : RUNNEL_RT_POINTER;
    static RUNNEL_RT_HELPER uint64_t word(T value)
    {
        return reinterpret_cast<uintptr_t>(value);
    }
};

/* A temporary, which lasts until the event has been traced. */
struct runnel_rt_held_string {
    runnel_rt_string string;
    RUNNEL_RT_HELPER operator uint64_t() const
    {
        return reinterpret_cast<uintptr_t>(&string);
    }
};

/* std::string, std::string_view and their like. */
RUNNEL_RT_TYPE_IF(std::is_same<typename T::traits_type::char_type, char>::value)
{
    static constexpr uint8_t code = RUNNEL_RT_SIZED_STRING;
    static RUNNEL_RT_HELPER runnel_rt_held_string word(const T &value)
    {
        return { { value.data(), value.size() } };
    }
};

struct runnel_rt_words {
    RUNNEL_RT_HELPER static void trace(uint32_t state)
    {
        runnel_rt_trace(state, nullptr);
    }

    template <typename... Words> RUNNEL_RT_HELPER static void trace(uint32_t state, const Words &...words)
    {
        const uint64_t values[] = { words... };
        runnel_rt_trace(state, values);
    }
};

#define RUNNEL_RT_INLINE RUNNEL_RT_HELPER
#define RUNNEL_RT_CONSTANT constexpr
#define RUNNEL_RT_NULL nullptr
#define RUNNEL_RT_TYPE_OF(x) runnel_rt_type<typename std::decay<decltype(x)>::type>
#define RUNNEL_RT_CODE(x) RUNNEL_RT_TYPE_OF(x)::code,
#define RUNNEL_RT_WORD(x) , RUNNEL_RT_TYPE_OF(x)::word(x)
#define RUNNEL_RT_TRACE(state, ...) runnel_rt_words::trace(state RUNNEL_RT_EACH(RUNNEL_RT_WORD, __VA_ARGS__))

#else

static RUNNEL_RT_HELPER uint64_t runnel_rt_float_word(float number)
{
    uint32_t bits;
    __builtin_memcpy(&bits, &number, sizeof bits);
    return bits;
}

static RUNNEL_RT_HELPER uint64_t runnel_rt_double_word(double number)
{
    uint64_t bits;
    __builtin_memcpy(&bits, &number, sizeof bits);
    return bits;
}

#define RUNNEL_RT_INLINE static RUNNEL_RT_HELPER
#define RUNNEL_RT_CONSTANT const
#define RUNNEL_RT_NULL NULL

/* _Generic cannot name every pointer, and gcc gives each width of bit-field a type of its own. Both are left
 * to the default, and told apart by their class of type. */
#define RUNNEL_RT_CLASS_OF(x) __builtin_classify_type(_Generic((x), float : 0.0, default : (x)))
#define RUNNEL_RT_IS_POINTER(x) (RUNNEL_RT_CLASS_OF(x) == __builtin_classify_type((void *)0))
#define RUNNEL_RT_IS_REAL(x) (RUNNEL_RT_CLASS_OF(x) == __builtin_classify_type(0.0))
#define RUNNEL_RT_IS_FLOAT(x) _Generic((x), float : 1, default : 0)
#define RUNNEL_RT_CODE(x)                                                                                    \
    _Generic((x), \
        _Bool: RUNNEL_RT_BOOLEAN, \
        char: ((char)-1 > 0 ? RUNNEL_RT_UNSIGNED : RUNNEL_RT_SIGNED) + 1, \
        signed char: RUNNEL_RT_SIGNED + 1, \
        unsigned char: RUNNEL_RT_UNSIGNED + 1, \
        short: RUNNEL_RT_SIGNED + 2, \
        unsigned short: RUNNEL_RT_UNSIGNED + 2, \
        int: RUNNEL_RT_SIGNED + 4, \
        unsigned: RUNNEL_RT_UNSIGNED + 4, \
        long: RUNNEL_RT_SIGNED + sizeof(long), \
        unsigned long: RUNNEL_RT_UNSIGNED + sizeof(long), \
        unsigned long long: RUNNEL_RT_UNSIGNED + 8, \
        float: RUNNEL_RT_FLOAT + 4, \
        char *: RUNNEL_RT_STRING, \
        const char *: RUNNEL_RT_STRING, \
        default: RUNNEL_RT_IS_POINTER(x) ? RUNNEL_RT_POINTER : RUNNEL_RT_IS_REAL(x) ? RUNNEL_RT_FLOAT + 8 : RUNNEL_RT_SIGNED + 8),

/* The branches that are not taken must compile too, so each sees the argument only if it is of its type. */
#define RUNNEL_RT_IF(is_so, x) __builtin_choose_expr(is_so, (x), 0)
#define RUNNEL_RT_WORD(x)                                                                                    \
    __builtin_choose_expr(                                                                                   \
        RUNNEL_RT_IS_FLOAT(x), runnel_rt_float_word(RUNNEL_RT_IF(RUNNEL_RT_IS_FLOAT(x), x)),                 \
        __builtin_choose_expr(                                                                               \
            RUNNEL_RT_IS_REAL(x), runnel_rt_double_word((double)+RUNNEL_RT_IF(RUNNEL_RT_IS_REAL(x), x)),     \
            __builtin_choose_expr(RUNNEL_RT_IS_POINTER(x),                                                   \
                                  (uintptr_t)RUNNEL_RT_IF(RUNNEL_RT_IS_POINTER(x), x),                       \
                                  (uint64_t) + RUNNEL_RT_IF(!RUNNEL_RT_IS_POINTER(x), x)))),
#define RUNNEL_RT_TRACE(state, ...)                                                                          \
    runnel_rt_trace(state, (const uint64_t[]){ RUNNEL_RT_EACH(RUNNEL_RT_WORD, __VA_ARGS__) 0 })

#endif

#define RUNNEL_RT_MESSAGE(level, arguments, ...)                                                             \
    do {                                                                                                     \
        (void)sizeof(runnel_rt_check_format(__VA_ARGS__));                                                   \
        RUNNEL_RT_STATEMENT(RUNNEL_RT_LOG, level, arguments, __VA_ARGS__);                                   \
    } while (0)

#ifdef RUNNEL_TRACE_DISABLE

/* The arguments still count as used. */
#define RUNNEL_RT_USE(x) (void)(x),
#define RUNNEL_RT_STATEMENT(kind, level, arguments, ...)                                                     \
    do {                                                                                                     \
        if (0)                                                                                               \
            (RUNNEL_RT_EACH(RUNNEL_RT_USE, __VA_ARGS__)(void)(level),                                        \
             (void)(RUNNEL_RT_FIRST(__VA_ARGS__, ~)));                                                       \
    } while (0)
#define RUNNEL_RT_GUARD(level, arguments, ...)                                                               \
    __attribute__((__unused__)) const int RUNNEL_RT_JOIN(runnel_rt_scope_, __COUNTER__) = __extension__({    \
        RUNNEL_RT_STATEMENT(RUNNEL_RT_SCOPE, level, arguments, __VA_ARGS__);                                 \
        0;                                                                                                   \
    })

#else

RUNNEL_RT_INLINE void runnel_rt_end_scope(const uint32_t *state)
{
    if (__builtin_expect(*state != RUNNEL_RT_OFF, 0))
        runnel_rt_trace(*state + 1, RUNNEL_RT_NULL);
}

/* Leaves the site's state in `runnel_rt_state`. */
#define RUNNEL_RT_SITE(kind, level, arguments, ...)                                                          \
    static RUNNEL_RT_CONSTANT runnel_rt_description runnel_rt_described = {                                  \
        &runnel_rt_this_module,                                                                              \
        RUNNEL_RT_FIRST(__VA_ARGS__, ~),                                                                     \
        arguments,                                                                                           \
        kind,                                                                                                \
        level,                                                                                               \
        { RUNNEL_RT_EACH(RUNNEL_RT_CODE, __VA_ARGS__) 0 }                                                    \
    };                                                                                                       \
    static runnel_rt_site runnel_rt_here = { RUNNEL_RT_UNRESOLVED, 0, RUNNEL_RT_NULL };                      \
    uint32_t runnel_rt_state = __atomic_load_n(&runnel_rt_here.state, __ATOMIC_ACQUIRE);                     \
    if (__builtin_expect(runnel_rt_state != RUNNEL_RT_OFF, 0) &&                                             \
        (__builtin_expect(runnel_rt_state != RUNNEL_RT_UNRESOLVED, 1) ||                                     \
         (runnel_rt_state = runnel_rt_resolve(&runnel_rt_here, &runnel_rt_described)) != RUNNEL_RT_OFF))     \
    RUNNEL_RT_TRACE(runnel_rt_state, __VA_ARGS__)

#define RUNNEL_RT_STATEMENT(kind, level, arguments, ...)                                                     \
    do {                                                                                                     \
        RUNNEL_RT_SITE(kind, level, arguments, __VA_ARGS__);                                                 \
    } while (0)

#define RUNNEL_RT_GUARD(level, arguments, ...)                                                               \
    __attribute__((__cleanup__(runnel_rt_end_scope), __unused__)) const uint32_t RUNNEL_RT_JOIN(             \
        runnel_rt_scope_, __COUNTER__) = __extension__({                                                     \
        RUNNEL_RT_SITE(RUNNEL_RT_SCOPE, level, arguments, __VA_ARGS__);                                      \
        runnel_rt_state;                                                                                     \
    })

#endif

#endif
