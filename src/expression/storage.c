#include "pausesample/expression.h"

#include <string.h>

const Piece *storage_piece(const Storage *storage, uint64_t *offset)
{
    for (unsigned i = 0; i < storage->count; i++) {
        if (*offset < storage->pieces[i].size)
            return &storage->pieces[i];
        *offset -= storage->pieces[i].size;
    }
    return NULL;
}

/* Stops at the first byte that is late. */
static size_t read_while_exact(const Reader *memory, uint64_t address, char *out, size_t size)
{
    bool late = false;
    size_t got = memory->read(memory, address, out, size, &late);
    if (!late)
        return got;
    late = false;
    for (got = 0; got < size && memory->read(memory, address + got, out + got, 1, &late) && !late;)
        got++;
    return got;
}

static size_t piece_read(const Piece *piece, const Reader *memory, uint64_t offset, void *out,
                         size_t size, bool *late)
{
    if (piece->kind == PIECE_MEMORY && piece->exact_only)
        return read_while_exact(memory, piece->address + offset, out, size);
    if (piece->kind == PIECE_MEMORY)
        return memory->read(memory, piece->address + offset, out, size, late);
    if (offset >= piece->available)
        return 0;
    size = MIN(size, piece->available - offset);
    memcpy(out, (piece->kind == PIECE_BLOCK ? piece->block : piece->bytes) + offset, size);
    return size;
}

size_t storage_read(const Storage *storage, const Reader *memory, uint64_t offset, void *out,
                    size_t size, bool *late)
{
    size_t done = 0;
    while (done < size) {
        uint64_t inside = offset + done;
        const Piece *piece = storage_piece(storage, &inside);
        if (!piece)
            break;
        size_t wanted = MIN(size - done, piece->size - inside);
        size_t got = piece_read(piece, memory, inside, (char *)out + done, wanted, late);
        done += got;
        if (got < wanted)
            break;
    }
    return done;
}
