/* Finding the mistakes in an expression that would otherwise select nothing in silence. */
#include "trace/filter/filter.h"

#include "base/suggest.h"
#include "trace/query.h"

/* What a part of an expression is in at least one class. */
enum { AS_INTEGER = 1, AS_REAL = 2, AS_TEXT = 4, AS_LABELLED = 8, AS_COMPOUND = 16, AS_NUMBER = 3 };

struct checker {
    const struct catalog *catalog;
    const char *events;
    const struct vocabulary *user_rules;
    const struct source_text *source;
    runnel_error *err;
};

/* Follows one path through every class. */
struct path_findings {
    const struct expression *field;
    unsigned types;
    size_t reached; /* The most steps that some class has. */
    struct suggestion name;
    const struct expression *pattern; /* If set, labels are looked at. */
    bool has_label;
    struct suggestion label;
};

static void note_leaf(struct path_findings *survey, const struct field_class *cls)
{
    survey->types |= field_is_text(cls)         ? AS_TEXT
                     : cls->kind == FIELD_FLOAT ? AS_REAL
                     : field_is_number(cls)     ? AS_INTEGER
                                                : AS_COMPOUND;
    survey->types |= cls->mapping_count ? AS_LABELLED : 0;
    for (size_t i = 0; survey->pattern && i < cls->mapping_count && !survey->has_label; i++) {
        const char *label = cls->mappings[i].label;
        survey->has_label = literal_matches(survey->pattern, label, strlen(label));
        suggest(&survey->label, label);
    }
}

static void offer_members(struct path_findings *survey, const struct field_class *cls, size_t used)
{
    if (used > survey->reached || !survey->name.typed)
        survey->name = (struct suggestion){ .typed = survey->field->steps[used].name };
    survey->reached = MAX(survey->reached, used);
    for (size_t i = 0; cls && used == survey->reached && survey->name.typed && i < cls->member_count; i++)
        if (cls->members[i].name)
            suggest(&survey->name, cls->members[i].name);
}

static void follow(struct path_findings *survey, const struct field_class *cls, size_t used)
{
    const struct path_step *step = used < survey->field->step_count ? &survey->field->steps[used] : NULL;
    const struct member *member = step && step->name ? field_member(cls, step->name) : NULL;
    if (member) {
        follow(survey, member->cls, used + 1);
    } else if (cls->kind == FIELD_VARIANT || cls->kind == FIELD_OPTIONAL) {
        for (size_t i = 0; i < cls->member_count; i++)
            follow(survey, cls->members[i].cls, used);
    } else if (!step) {
        note_leaf(survey, cls);
    } else if (!step->name && cls->kind == FIELD_ARRAY) {
        follow(survey, field_element(cls), used + 1);
    } else if (!step->name && (cls->kind == FIELD_STRING || cls->kind == FIELD_BLOB)) {
        survey->types |= used + 1 == survey->field->step_count ? AS_INTEGER : 0;
    } else if (!survey->types) {
        offer_members(survey, cls, used);
    }
}

static void survey_class(struct path_findings *survey, const struct event_class *cls, bool suggests)
{
    const struct field_class *start = path_start(survey->field, cls);
    enum scope end = survey->field->is_context ? SCOPE_PAYLOAD : SCOPE_COUNT;
    if (start)
        follow(survey, start, 1);
    for (enum scope scope = SCOPE_PACKET_CONTEXT; suggests && !start && !survey->reached && scope < end;
         scope++)
        if (scope != SCOPE_EVENT_HEADER)
            offer_members(survey, event_scope(cls, scope), 0);
}

static enum thread_part part_of(const struct expression *field)
{
    return field->is_context && field->step_count == 1 ? thread_part_named(field->steps[0].name) : PART_COUNT;
}

bool catalog_tells(const struct catalog *catalog, const struct vocabulary *user_rules, enum thread_part part,
                   runnel_error *err)
{
    struct conventions conventions = conventions_of(catalog, user_rules);
    bool tells = conventions_tell(&conventions, part, err);
    conventions_free(&conventions);
    return tells;
}

static void survey_catalog(struct path_findings *survey, const struct checker *checker, bool suggests)
{
    const struct catalog *catalog = checker->catalog;
    enum thread_part part = part_of(survey->field);
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++) {
            const struct event_class *cls = catalog->models[i]->events[j];
            if (!checker->events || class_matches(cls, checker->events))
                survey_class(survey, cls, suggests);
        }
    if (part != PART_COUNT && catalog_tells(catalog, checker->user_rules, part, checker->err))
        survey->types |= part == PART_NAME ? AS_TEXT : AS_INTEGER;
}

static unsigned refuse(struct checker *checker, const struct expression *node, const char *message)
{
    return fail_in_filter(checker->err, RUNNEL_USAGE, checker->source, node->offset, "%s", message);
}

static unsigned check_field(struct checker *checker, const struct expression *field)
{
    struct path_findings survey = { .field = field };
    survey_catalog(&survey, checker, false);
    if (survey.types == AS_COMPOUND)
        return refuse(checker, field, "this field is no number or string; name a member or an index of it");
    if (survey.types)
        return survey.types;
    survey_catalog(&survey, checker, true);
    return fail_in_filter(checker->err, RUNNEL_NOT_FOUND, checker->source, field->offset,
                          "no %sevent has a field \"%.*s\"%s", checker->events ? "such " : "",
                          (int)MIN(field->end - field->offset, 200), checker->source->text + field->offset,
                          suggestion_hint(&survey.name));
}

static bool check_label(struct checker *checker, const struct expression *field,
                        const struct expression *label)
{
    struct path_findings survey = { .field = field, .pattern = label, .label.typed = label->literal.text };
    survey_catalog(&survey, checker, false);
    return survey.has_label ||
           fail_in_filter(checker->err, RUNNEL_NOT_FOUND, checker->source, label->offset,
                          "the enumeration has no such label%s", suggestion_hint(&survey.label));
}

static unsigned check(struct checker *checker, const struct expression *node);

static bool check_comparison(struct checker *checker, const struct expression *node)
{
    const struct expression *a = node->left, *b = node->right;
    if (expression_is_text(a))
        a = node->right, b = node->left;
    unsigned a_types = check(checker, a), b_types = check(checker, b);
    bool is_equality = node->operation >= DO_EQUAL;
    if (failed(checker->err))
        return false;
    if (b->has_wildcard && (!is_equality || a->has_wildcard))
        return refuse(checker, b, "a string with a wildcard can only be compared with a field, by == or !=");
    if ((a_types & AS_NUMBER && b_types & AS_NUMBER) || a_types & b_types & AS_TEXT)
        return true;
    if (is_equality && expression_is_text(b) && a_types & AS_LABELLED)
        return check_label(checker, a, b);
    return refuse(checker, node, "this compares a string with a number");
}

static bool check_operand(struct checker *checker, const struct expression *node, unsigned wanted)
{
    return !node || check(checker, node) & wanted ||
           refuse(checker, node,
                  wanted == AS_INTEGER ? "expected an integer" : "expected a number or a comparison");
}

/* Gives its types, or 0 on failure. */
static unsigned check(struct checker *checker, const struct expression *node)
{
    enum operation operation = node->operation;
    if (operation == DO_LITERAL)
        return expression_is_text(node) ? AS_TEXT : node->literal.kind == SCALAR_REAL ? AS_REAL : AS_INTEGER;
    if (operation == DO_FIELD)
        return check_field(checker, node);
    if (operation_compares(operation))
        return check_comparison(checker, node) ? AS_INTEGER : 0;
    unsigned wanted = operation >= DO_COMPLEMENT && operation <= DO_BIT_OR ? AS_INTEGER : AS_NUMBER;
    if (!check_operand(checker, node->left, wanted) || !check_operand(checker, node->right, wanted))
        return 0;
    return operation == DO_PLUS || operation == DO_NEGATE ? AS_NUMBER : AS_INTEGER;
}

bool filter_check(const struct expression *expression, const struct catalog *catalog, const char *events,
                  const struct vocabulary *user_rules, const struct source_text *source, runnel_error *err)
{
    struct checker checker = { catalog, events, user_rules, source, err };
    return catalog->is_part || check_operand(&checker, expression, AS_NUMBER);
}

unsigned filter_thread_parts(const struct expression *expression)
{
    if (!expression || expression->operation != DO_FIELD)
        return expression ? filter_thread_parts(expression->left) | filter_thread_parts(expression->right)
                          : 0;
    enum thread_part part = part_of(expression);
    return part == PART_COUNT ? 0 : 1U << part;
}
