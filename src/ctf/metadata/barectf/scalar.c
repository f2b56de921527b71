/* Plain scalars by the rules of YAML 1.1, which barectf follows: 0755 is octal, and `off` is false. */
#include "ctf/metadata/barectf/stages.h"

enum { MOST_DIGITS = 80 };

static bool resolve_integer(struct config *c, struct node *node)
{
    const char *text = node->text + (node->text[0] == '-' || node->text[0] == '+');
    if (*text < '0' || *text > '9')
        return false;
    unsigned base = text[0] != '0' ? 10 : text[1] == 'x' ? 16 : text[1] == 'b' ? 2 : 8;
    if (base == 16 || base == 2 || (base == 8 && text[1] == 'o'))
        text += 2;
    char digits[MOST_DIGITS];
    size_t count = 0;
    for (; *text && count < sizeof digits; text++)
        if (*text != '_')
            digits[count++] = *text;
    runnel_error not_a_number = { 0 };
    if (count && !*text &&
        integer_parse(digits, count, base, node->text[0] == '-', &c->arena, &node->number, &not_a_number))
        return true;
    if (not_a_number.code == RUNNEL_NO_MEMORY)
        fail_memory(c->err);
    return false;
}

void scalar_resolve(struct config *c, struct node *node)
{
    int word = words_find("false False FALSE no No NO off Off OFF|true True TRUE yes Yes YES on On ON|"
                          "~ null Null NULL",
                          node->text);
    if (word == 2 || !node->text[0]) {
        node->kind = NODE_NULL;
    } else if (word >= 0) {
        node->kind = NODE_BOOLEAN;
        node->number.low = (uint64_t)word;
    } else {
        node->kind = resolve_integer(c, node) ? NODE_INTEGER : NODE_TEXT;
    }
}
