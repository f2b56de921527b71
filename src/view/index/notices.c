/* The notices that an index keeps. A damaged trace may have many, so their texts take only the room they
 * need. */
#include "view/index/index_private.h"

void index_add_notice(struct view_index *index, const runnel_notice *notice)
{
    struct arena *arena = &index->notice_arena;
    runnel_error *err = &index->notice_failure;
    pthread_mutex_lock(&index->notice_lock);
    const struct kept_notice kept = { notice->kind,
                                      notice->severity,
                                      notice->report.code,
                                      notice->bytes,
                                      notice->packets,
                                      notice->events,
                                      notice->report.offset,
                                      notice->begin,
                                      notice->end,
                                      arena_strdup(arena, notice->report.file, err),
                                      arena_strdup(arena, notice->report.message, err) };
    if (kept.file && kept.message)
        ARENA_PUSH(arena, index->notices, index->notice_count, kept, err);
    pthread_mutex_unlock(&index->notice_lock);
}

bool index_get_notice(struct view_index *index, uint32_t number, runnel_notice *notice)
{
    pthread_mutex_lock(&index->notice_lock);
    const struct kept_notice *kept = number < index->notice_count ? &index->notices[number] : NULL;
    if (kept) {
        *notice = (runnel_notice){ (runnel_notice_kind)kept->kind,
                                   (runnel_severity)kept->severity,
                                   kept->bytes,
                                   kept->packets,
                                   kept->events,
                                   kept->begin,
                                   kept->end,
                                   { .code = (runnel_code)kept->code, .offset = kept->offset } };
        snprintf(notice->report.file, sizeof notice->report.file, "%s", kept->file);
        snprintf(notice->report.message, sizeof notice->report.message, "%s", kept->message);
    }
    pthread_mutex_unlock(&index->notice_lock);
    return kept != NULL;
}
