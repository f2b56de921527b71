#include "output/sql/bytecode.h"

#if RUNNEL_HAVE_SQLITE
#include "output/sql/session.h"

/* SQLite does not promise to keep its opcodes. One that is missing here makes wide integers be refused. */
static const struct {
    enum vm_action action;
    bool may_jump;
    const char *names;
} opcodes[] = {
    { VM_NOTHING, false,
      " Noop Explain Transaction TableLock Close NullRow Delete ResetSorter ReleaseReg Trace Abortable"
      " CursorHint ColumnsUsed DeferredSeek FinishSeek SeekHit SeekEnd FilterAdd ClrSubtype RealAffinity"
      " AggFinal AggInverse Permutation SoftNull OffsetLimit IdxDelete VBegin HaltIfNull SetCookie"
      " ParseSchema Expire " },
    { VM_NOTHING, true,
      " Once If IfNot NotNull IfPos IfNotZero DecrJumpZero IfNullRow IfNotOpen IfNoHope IfSmaller"
      " IfEmpty Rewind Last Next Prev SorterNext VNext SequenceTest SeekRowid NotExists RowSetTest Filter"
      " ElseEq IsType SorterCompare " },
    { VM_IF_NULL, true, " IsNull " },
    { VM_GOTO, true, " Init Goto " },
    { VM_HALT, false, " Halt " },
    { VM_GOSUB, true, " Gosub " },
    { VM_RETURN, false, " Return " },
    { VM_START_COROUTINE, true, " InitCoroutine " },
    { VM_YIELD, false, " Yield " },
    { VM_END_COROUTINE, false, " EndCoroutine " },
    { VM_JUMP_THREE_WAYS, true, " Jump " },
    { VM_NULL, false, " Null BeginSubrtn " },
    { VM_SMALL_IN_2, false,
      " Integer Rowid IdxRowid NewRowid Sequence Count Not IsTrue ZeroOrNull ReadCookie CreateBtree " },
    { VM_SMALL_IN_3, false, " And Or " },
    { VM_INT64, false, " Int64 " },
    { VM_REAL, false, " Real " },
    { VM_STRING, false, " String8 String " },
    { VM_OTHER_IN_2, false, " Blob Variable VInitIn " },
    { VM_COPY, false, " Copy " },
    { VM_MOVE, false, " Move " },
    { VM_COPY_ONE, false, " SCopy IntCopy " },
    { VM_ARITHMETIC, false, " Add Subtract Multiply Divide Remainder BitOr ShiftLeft ShiftRight " },
    { VM_BIT_AND, false, " BitAnd " },
    { VM_BIT_NOT, false, " BitNot " },
    { VM_NEED_INTEGER, false, " AddImm " },
    { VM_NEED_INTEGER, true, " MustBeInt " },
    { VM_CONCAT, false, " Concat " },
    { VM_CAST, false, " Cast " },
    { VM_AFFINITY, false, " Affinity " },
    { VM_EQUAL, true, " Eq Ne " },
    { VM_LESS, true, " Lt Le Gt Ge " },
    { VM_COMPARE_ROWS, false, " Compare " },
    { VM_COLLATION, false, " CollSeq " },
    { VM_FUNCTION, false, " Function PureFunc " },
    { VM_AGGREGATE, false, " AggStep " },
    { VM_AGGREGATE_VALUE, false, " AggValue " },
    { VM_RESULT, false, " ResultRow " },
    { VM_OPEN_VIRTUAL, false, " VOpen " },
    { VM_FILTER_VIRTUAL, true, " VFilter " },
    { VM_READ_VIRTUAL, false, " VColumn " },
    { VM_OPEN_STORED, false, " OpenRead OpenWrite ReopenIdx " },
    { VM_OPEN_TEMPORARY, false, " OpenEphemeral OpenAutoindex SorterOpen " },
    { VM_OPEN_PSEUDO, false, " OpenPseudo " },
    { VM_OPEN_DUPLICATE, false, " OpenDup " },
    { VM_MAKE_RECORD, false, " MakeRecord " },
    { VM_INSERT, false, " Insert IdxInsert SorterInsert " },
    { VM_READ_RECORD, false, " RowData SorterData " },
    { VM_READ_COLUMN, false, " Column " },
    { VM_LOOK_UP, true, " Found NotFound NoConflict SeekGE SeekGT SeekLE SeekLT IdxGE IdxGT IdxLE IdxLT " },
    { VM_SORT, true, " Sort SorterSort " },
};

static const char *text_at(sqlite3_stmt *listing, int column)
{
    const char *text = (const char *)sqlite3_column_text(listing, column);
    return text ? text : "";
}

/* Later releases of SQLite keep a constant of 64 bits in P1 and P3. This writes it in P4, as earlier ones do.
 */
static void move_constant(struct vm_instruction *in, struct arena *arena, runnel_error *err)
{
    uint64_t bits = (uint64_t)(uint32_t)in->p3 << 32 | (uint32_t)in->p1;
    double real;
    memcpy(&real, &bits, sizeof real);
    char text[64];
    if (in->action == VM_INT64)
        sqlite3_snprintf(sizeof text, text, "%lld", (long long)bits);
    else
        sqlite3_snprintf(sizeof text, text, "%.16g", real);
    in->p4 = arena_strdup(arena, text, err);
    in->p1 = in->p3 = 0;
}

static bool add_instruction(struct bytecode *code, sqlite3_stmt *listing, struct arena *arena,
                            runnel_error *err)
{
    struct vm_instruction made = { .p1 = sqlite3_column_int(listing, 2),
                                   .p2 = sqlite3_column_int(listing, 3),
                                   .p3 = sqlite3_column_int(listing, 4),
                                   .p4 = arena_strdup(arena, text_at(listing, 5), err),
                                   .p5 = sqlite3_column_int(listing, 6) };
    char name[32];
    snprintf(name, sizeof name, " %s ", text_at(listing, 1));
    for (size_t i = 0; i < COUNT_OF(opcodes) && !made.action; i++)
        if (strstr(opcodes[i].names, name)) {
            made.action = opcodes[i].action;
            made.may_jump = opcodes[i].may_jump;
        }
    code->reads_row_ids |= strcmp(name, " Rowid ") == 0;
    if (sqlite3_errcode(sqlite3_db_handle(listing)) == SQLITE_NOMEM)
        return fail_memory(err);
    if ((made.action == VM_INT64 || made.action == VM_REAL) && made.p4 && !*made.p4)
        move_constant(&made, arena, err);
    return made.p4 && ARENA_PUSH(arena, code->instructions, code->count, made, err);
}

bool bytecode_read(struct bytecode *code, sqlite3 *database, const char *statement, struct arena *arena,
                   runnel_error *err)
{
    const char *text = arena_printf(arena, err, "EXPLAIN %s", statement + strspn(statement, "; \t\r\n"));
    sqlite3_stmt *listing = NULL;
    int status = text ? sqlite3_prepare_v2(database, text, -1, &listing, NULL) : SQLITE_NOMEM;
    while (listing && (status = sqlite3_step(listing)) == SQLITE_ROW &&
           add_instruction(code, listing, arena, err))
        continue;
    sqlite3_finalize(listing);
    if (status != SQLITE_DONE)
        code->count = 0;
    return status == SQLITE_NOMEM ? fail_memory(err) : !failed(err);
}

#endif
