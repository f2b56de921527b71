#include "ctf/encode/packer.h"

static const uint32_t blank_roles[BLANK_COUNT] = {
    [BLANK_STREAM_ID] = ROLE_STREAM_ID,    [BLANK_TOTAL] = ROLE_TOTAL_LENGTH,
    [BLANK_CONTENT] = ROLE_CONTENT_LENGTH, [BLANK_BEGIN] = ROLE_TIMESTAMP,
    [BLANK_END] = ROLE_END_TIMESTAMP,      [BLANK_DISCARDED] = ROLE_DISCARDED,
    [BLANK_SEQUENCE] = ROLE_SEQUENCE,      [BLANK_CHECKSUM] = ROLE_CHECKSUM,
};

struct head_job {
    struct written_head *head;
    const struct translation *translation;
    const struct stream_translation *stream;
    member_writer *write_member;
    void *context;
    const struct member *next, *end; /* Among the members of the written scope. */
    runnel_error *err;
};

static uint64_t constant_for(const struct head_job *job, uint32_t role)
{
    const struct translation_options *options = &job->translation->options;
    switch (role) {
    case ROLE_MAGIC:
        return PACKET_MAGIC;
    case ROLE_STREAM_CLASS_ID:
        return job->stream->to->id;
    case ROLE_COMPRESSION_SCHEME:
        return options->compression;
    case ROLE_ENCRYPTION_SCHEME:
        return options->encryption;
    case ROLE_CHECKSUM_SCHEME:
        return options->checksum;
    default:
        return 0;
    }
}

static bool put_role(const struct head_job *job, const struct field_class *cls)
{
    struct bit_writer *out = &job->head->bits;
    for (size_t i = 0; i < BLANK_COUNT; i++) {
        if (cls->roles == blank_roles[i]) {
            job->head->blanks.classes[i] = cls;
            job->head->blanks.positions[i] = align_up(out->position, cls->alignment);
        }
    }
    if (cls->kind == FIELD_INTEGER)
        return put_low_bits(out, cls, constant_for(job, cls->roles), job->err);
    return put_bytes(out, job->translation->to->uuid, cls->roles == ROLE_UUID ? UUID_BYTES : 0, cls->length,
                     job->err);
}

/* A written packet has roles only at the top of its scopes. */
static bool put_roles_before(struct head_job *job, uint32_t index)
{
    for (; job->next < job->end && job->next->cls->index < index; job->next++)
        if (job->next->cls->roles && !put_role(job, job->next->cls))
            return false;
    return true;
}

static bool put_scope(struct head_job *job, const struct scope_translation *scope)
{
    struct bit_writer *out = &job->head->bits;
    job->next = scope->to->members;
    job->end = scope->to->members + scope->to->member_count;
    if (!bits_align(out, scope->to->alignment, job->err))
        return false;
    for (size_t i = 0; scope->from && i < scope->from->member_count; i++) {
        const struct field_class *to = placement_of(scope, scope->from->members[i].cls)->to;
        if (to && !to->roles &&
            !(put_roles_before(job, to->index) && job->write_member(job->context, out, scope, i, job->err)))
            return false;
    }
    return put_roles_before(job, UINT32_MAX);
}

bool packet_head_write(struct written_head *head, const struct translation *translation,
                       const struct stream_translation *stream, member_writer *write_member, void *context,
                       runnel_error *err)
{
    struct head_job job = { .head = head,
                            .translation = translation,
                            .stream = stream,
                            .write_member = write_member,
                            .context = context,
                            .err = err };
    head->blanks = (struct blanks){ 0 };
    if (!bits_start_packet(&head->bits, err) || !put_scope(&job, &translation->packet_header) ||
        !put_scope(&job, &stream->context))
        return false;
    head->blanks.head_bits = head->bits.position;
    return true;
}

void packet_fill(uint8_t *packet, const struct blanks *blanks, enum blank blank, uint64_t value)
{
    const struct field_class *cls = blanks->classes[blank];
    if (cls)
        bits_patch(packet, blanks->positions[blank], value, cls->bits, cls->big_endian);
}

bool packer_open(struct packer *packer, const struct written_head *head, uint64_t begin, runnel_error *err)
{
    struct bit_writer *out = &packer->out;
    if (!bits_start_packet(out, err) || !bits_reserve(out, head->bits.position, err))
        return false;
    out->position = head->bits.position;
    memcpy(out->packet, head->bits.packet, (size_t)(out->position / 8) + 1);
    packer->open.blanks = head->blanks;
    packer->open.begin = packer->clock = begin;
    packer->is_open = true;
    return true;
}

bool packer_close(struct packer *packer, uint64_t end, uint64_t total_bits, runnel_error *err)
{
    struct bit_writer *out = &packer->out;
    struct packet_entry *entry = &packer->open;
    entry->content_bits = out->position;
    entry->total_bits = total_bits >= out->position ? total_bits : align_up(out->position, 64);
    entry->end = packer->clock = end;
    entry->discarded = packer->discarded;
    entry->sequence = packer->sequence++;
    const uint64_t values[] = {
        [BLANK_STREAM_ID] = packer->stream_id,
        [BLANK_TOTAL] = entry->total_bits,
        [BLANK_CONTENT] = entry->content_bits,
        [BLANK_BEGIN] = entry->begin,
        [BLANK_END] = entry->end,
        [BLANK_DISCARDED] = entry->discarded,
        [BLANK_SEQUENCE] = entry->sequence,
    };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        packet_fill(out->packet, &entry->blanks, (enum blank)i, values[i]);
    packer->is_open = false;
    buffer_add(&packer->entries, entry, sizeof *entry);
    return buffer_check(&packer->entries, err) && bits_end_packet(out, entry->total_bits, err);
}

void packer_free(struct packer *packer)
{
    buffer_free(&packer->out.buffer);
    buffer_free(&packer->entries);
}
