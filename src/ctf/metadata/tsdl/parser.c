#include "ctf/metadata/tsdl/parser.h"

void parser_init(struct parser *p, struct model *model, runnel_error *err)
{
    *p = (struct parser){ .model = model,
                          .arena = &model->arena,
                          .scratch = { .limit = LIMIT_METADATA_MEMORY },
                          .err = err,
                          .at = model->source.text };
    p->frame = &p->root;
}

void parser_free(struct parser *p)
{
    arena_free(&p->scratch);
    buffer_free(&p->text);
    buffer_free(&p->members);
    buffer_free(&p->classes.streams);
    buffer_free(&p->classes.events);
}

void parser_report(struct parser *p, uint32_t offset, const char *format, ...)
{
    p->token.kind = TOKEN_END;
    if (failed(p->err))
        return;
    va_list args;
    va_start(args, format);
    error_vset(p->err, RUNNEL_INVALID, format, args);
    va_end(args);
    error_locate_in_text(p->err, &p->model->source, offset);
}

void parser_report_expected(struct parser *p, const char *wanted)
{
    enum { LONGEST_QUOTE = 60 };
    uint32_t offset = p->token.offset;
    const char *found = p->model->source.text + offset;
    if (p->token.kind == TOKEN_END)
        parser_report(p, offset, "expected %s, but the metadata ends here", wanted);
    else if (p->token.kind == TOKEN_STRING)
        parser_report(p, offset, "expected %s, but found a string", wanted);
    else
        parser_report(p, offset, "expected %s, but found \"%.*s\"", wanted,
                      (int)MIN(p->at - found, LONGEST_QUOTE), found);
}

bool parser_relax(struct parser *p)
{
    p->relaxed = p->may_relax;
    return p->may_relax;
}

bool parser_descend(struct parser *p)
{
    if (p->depth < LIMIT_NESTING) {
        p->depth++;
        return true;
    }
    return fail_in_source(p->model, p->err, RUNNEL_LIMIT, p->token.offset,
                          "this is nested deeper than the limit of %d levels", LIMIT_NESTING);
}
