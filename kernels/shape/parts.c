// The whole is a matrix of bytes, and each part some of its columns. The work goes tile by tile, so that a cache
// line which several parts share is fetched once.
#include "kernels/shape/parts.h"

#include "base/parallel.h"
#include "engines/copy/copy.h"
#include "engines/copy/interleave.h"

typedef struct {
  char* data;
  size_t offset;  // in a row of the whole
  size_t bytes;   // of a row
} Part;

typedef struct {
  Direction direction;
  char* whole;
  const Part* parts;
  int32_t count;
  int32_t rows;
  size_t row_bytes;
  int32_t tile_rows;
  size_t tile_bytes;  // of a row
  int32_t tiles_across;
} Job;

static int32_t part_at(const Job* job, size_t offset) {
  int32_t low = 0;
  for (int32_t high = job->count; high - low > 1;) {
    const int32_t middle = low + (high - low) / 2;
    *(job->parts[middle].offset <= offset ? &low : &high) = middle;
  }
  return low;
}

// How many parts from `first` on are one word wide and can go through vectors together, or 0.
static int32_t word_parts(const Job* job, int32_t first, size_t end) {
  const Part* parts = job->parts + first;
  int32_t count = 0;
  while (count < 4 && first + count < job->count && parts[count].bytes == 4 && parts[count].offset + 4 <= end) count++;
  return count == 4 || (count > 1 && count == job->count) ? count : 0;
}

static void copy_tile(const Job* job, int32_t row, int32_t rows, size_t at, size_t end) {
  const int32_t stride = (int32_t)job->row_bytes;
  for (int32_t i = part_at(job, at); at < end;) {
    const Part* part = &job->parts[i];
    char* whole = job->whole + row * job->row_bytes + at;
    const int32_t words = rows >= 4 && at == part->offset ? word_parts(job, i, end) : 0;
    if (words > 0) {
      char* streams[4];
      for (int32_t k = 0; k < words; k++) streams[k] = element_at(part[k].data, row, 4);
      (job->direction == JOIN ? interleave_words : deinterleave_words)(whole, stride, streams, words, rows);
      i += words;
      at += 4 * words;
      continue;
    }
    const size_t part_end = part->offset + part->bytes;
    const size_t bytes = (part_end < end ? part_end : end) - at;
    char* piece = part->data + row * part->bytes + (at - part->offset);
    if (job->direction == JOIN) {
      copy_spaced(whole, stride, piece, (int32_t)part->bytes, rows, bytes);
    } else {
      copy_spaced(piece, (int32_t)part->bytes, whole, stride, rows, bytes);
    }
    i++;
    at += bytes;
  }
}

static void copy_tiles(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Job* job = context;
  for (int32_t tile = begin; tile < end; tile++) {
    const int32_t row = tile / job->tiles_across * job->tile_rows;
    const size_t at = tile % job->tiles_across * job->tile_bytes;
    const size_t rest = job->row_bytes - at;
    copy_tile(job, row, min_i32(job->tile_rows, job->rows - row), at,
              at + (rest < job->tile_bytes ? rest : job->tile_bytes));
  }
}

Status copy_parts(Scratch* scratch, Direction direction, const Tensor* whole, int32_t axis, const Tensor* parts,
                  int32_t count) {
  Part* filled = NULL;
  SCRATCH(scratch, filled, count);
  Job job = {direction, whole->data, filled, .rows = shape_product(&whole->shape, 0, axis)};
  for (int32_t i = 0; i < count; i++) {
    const size_t bytes = (size_t)(parts[i].size / job.rows) * dtype_width(whole->dtype);
    if (bytes > 0) filled[job.count++] = (Part){parts[i].data, job.row_bytes, bytes};
    job.row_bytes += bytes;
  }
  // A tile is tall enough to take a few cache lines of the average part.
  const int32_t least_rows = (int32_t)(256 / (job.row_bytes / job.count));
  const int32_t rows = max_i32(max_i32(1, least_rows), (int32_t)(TILE_BYTES / job.row_bytes));
  job.tile_rows = min_i32(job.rows, rows < 4 ? rows : rows & ~3);
  job.tile_bytes = round_up(TILE_BYTES / job.tile_rows, 64);
  job.tiles_across = (int32_t)((job.row_bytes - 1) / job.tile_bytes + 1);
  const float tile_cycles = (float)job.tile_rows * (float)job.row_bytes / (float)job.tiles_across / BYTES_PER_CYCLE;
  parallel_for(divide_up(job.rows, job.tile_rows) * job.tiles_across, tile_cycles, copy_tiles, &job);
  return OK;
}
