/* A statement's bytecode, as EXPLAIN lists it. Opcodes are grouped by what they do with values. */
#ifndef OUTPUT_SQL_BYTECODE_H
#define OUTPUT_SQL_BYTECODE_H

#include "base/arena.h"

struct sqlite3;

/* In the comments, P1 to P3 stand for the registers or cursors that those operands name. */
enum vm_action {
    VM_UNKNOWN,
    VM_NOTHING,
    VM_IF_NULL,
    VM_GOTO,
    VM_HALT,
    VM_GOSUB,
    VM_RETURN,
    VM_START_COROUTINE,
    VM_YIELD,
    VM_END_COROUTINE,
    VM_JUMP_THREE_WAYS,
    VM_NULL,       /* Into P2 to P3. */
    VM_SMALL_IN_2, /* A small integer, into P2. */
    VM_SMALL_IN_3,
    VM_INT64,
    VM_REAL,
    VM_STRING,
    VM_OTHER_IN_2,
    VM_COPY, /* P3 + 1 registers, from P1 to P2. */
    VM_MOVE, /* P3 registers. */
    VM_COPY_ONE,
    VM_ARITHMETIC, /* P1 and P2, into P3. */
    VM_BIT_AND,
    VM_BIT_NOT,
    VM_NEED_INTEGER,
    VM_CONCAT,
    VM_CAST,
    VM_AFFINITY,
    VM_EQUAL, /* P1 and P3. */
    VM_LESS,
    VM_COMPARE_ROWS,
    VM_COLLATION,
    VM_FUNCTION,
    VM_AGGREGATE,
    VM_AGGREGATE_VALUE,
    VM_RESULT,
    VM_OPEN_VIRTUAL,
    VM_FILTER_VIRTUAL,
    VM_READ_VIRTUAL,
    VM_OPEN_STORED,
    VM_OPEN_TEMPORARY,
    VM_OPEN_PSEUDO,
    VM_OPEN_DUPLICATE,
    VM_MAKE_RECORD,
    VM_INSERT,
    VM_READ_RECORD,
    VM_READ_COLUMN,
    VM_LOOK_UP,
    VM_SORT,
};

struct vm_instruction {
    enum vm_action action;
    bool may_jump; /* To P2. */
    int p1, p2, p3, p5;
    const char *p4; /* "" if there is none. */
};

struct bytecode {
    struct vm_instruction *instructions;
    size_t count; /* 0 if SQLite would not list it. */
    bool reads_row_ids;
};

/* Fills zeroed bytecode, in the arena. */
bool bytecode_read(struct bytecode *code, struct sqlite3 *database, const char *statement,
                   struct arena *arena, runnel_error *err);

#endif
