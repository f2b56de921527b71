#include "output/csv_late.h"

#include "reader/live.h"

bool csv_tell_late_columns(struct late_columns *late, const struct csv_columns *columns,
                           runnel_reader *reader, runnel_error *err)
{
    if (!reader->live || reader->live->hub.model_bytes == late->model_bytes)
        return true;
    late->model_bytes = reader->live->hub.model_bytes;
    struct csv_columns wanted = { 0 };
    const char *latest = NULL;
    size_t count = 0;
    csv_columns_find(&wanted, &reader->catalog, &reader->selection, err);
    for (size_t i = 0; i < wanted.count && !failed(err); i++) {
        if (map_get_text(&columns->by_name, wanted.items[i]->name))
            continue;
        latest = wanted.items[i]->name;
        count++;
    }
    runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
    if (count > late->missing_count)
        notice_report(
            &reader->reading.sink, &notice, GRAVITY_WARNING, "", RUNNEL_NO_OFFSET,
            "there is no column for \"%.100s\"%s, which came after the header was written; --format jsonl "
            "shows every field",
            latest, count > 1 ? " and others" : "");
    late->missing_count = MAX(late->missing_count, count);
    csv_columns_free(&wanted);
    return !failed(err);
}
