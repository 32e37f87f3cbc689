#include "expression.h"

#include <string.h>

const Piece *place_piece(const Place *place, uint64_t *offset)
{
    for (unsigned i = 0; i < place->count; i++) {
        if (*offset < place->pieces[i].size)
            return &place->pieces[i];
        *offset -= place->pieces[i].size;
    }
    return NULL;
}

static size_t piece_read(const Piece *piece, const Reader *memory, uint64_t offset, void *out,
                         size_t size, bool *late)
{
    *late |= piece->late;
    if (piece->kind == PIECE_MEMORY)
        return memory->read(memory, piece->address + offset, out, size, late);
    if (offset >= piece->available)
        return 0;
    size = MIN(size, piece->available - offset);
    memcpy(out, (piece->kind == PIECE_BLOCK ? piece->block : piece->bytes) + offset, size);
    return size;
}

size_t place_read(const Place *place, const Reader *memory, uint64_t offset, void *out, size_t size,
                  bool *late)
{
    size_t done = 0;
    while (done < size) {
        uint64_t inside = offset + done;
        const Piece *piece = place_piece(place, &inside);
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
