// The parts of the panel contraction that cuBLAS does not do. Tables have a column for each chain.

// out[m] is the product of the sites in tuples[:, m]. Threads lie along the chains in x.
extern "C" __global__ void monomials(real* __restrict__ out, const long long* __restrict__ tuples,
                                     const real* __restrict__ sites, long long degree,
                                     long long count, long long chains) {
    const long long m = (long long)blockIdx.x * blockDim.y + threadIdx.y;
    if (m >= count) return;
    for (long long chain = threadIdx.x; chain < chains; chain += blockDim.x) {
        real product = 1;
        for (long long place = 0; place < degree; ++place)
            product *= sites[tuples[place * count + m] * chains + chain];
        out[m * chains + chain] = product;
    }
}

// out[s] sums powers[s, m] * adjoints[rows[s, m]] * lower[m]. A block takes some chains of a site.
extern "C" __global__ void gather(real* __restrict__ out, const real* __restrict__ adjoints,
                                  const long long* __restrict__ rows,
                                  const real* __restrict__ powers, const real* __restrict__ lower,
                                  long long count, long long chains) {
    // Neighbouring blocks take the same site, so that together they read whole rows.
    const long long groups = (chains + blockDim.x - 1) / blockDim.x;
    const long long site = blockIdx.x / groups;
    const long long chain = blockIdx.x % groups * blockDim.x + threadIdx.x;
    real sum = 0;
    if (chain < chains) {
#pragma unroll 4
        for (long long m = threadIdx.y; m < count; m += blockDim.y) {
            const long long term = site * count + m;
            sum += powers[term] * adjoints[rows[term] * chains + chain] * lower[m * chains + chain];
        }
    }
    sum = column_total(sum);
    if (chain < chains && threadIdx.y == 0) out[site * chains + chain] = sum;
}

// Both products of every panel for up to FEW chains, reading each entry once.
//
// A strip is TILE rows: its offset, its stored width and its longest row. A block of TILE threads
// takes every gridDim.x-th strip and every gridDim.y-th tile of it. A thread sums down one column
// of a tile as it loads it, and then along one row. Each block has its own part of both results,
// which begin as zeros: by_head is (gridDim.y, rows, chains), by_tail (gridDim.x, columns, chains).
// The launch bounds leave a thread the registers to have a whole column of loads in flight.
extern "C" __global__ void __launch_bounds__(TILE, 16)
sweep(real* __restrict__ by_head, real* __restrict__ by_tail, const real* __restrict__ values,
      const long long* __restrict__ strips, const real* __restrict__ heads,
      const real* __restrict__ tails, long long rows, long long columns, long long chains) {
    __shared__ real tile[TILE][TILE + 1];  // The spare column spreads a column over all banks.
    __shared__ real tile_heads[TILE][FEW], tile_tails[TILE][FEW];
    const int own = threadIdx.x;
    by_head += blockIdx.y * rows * chains;
    by_tail += blockIdx.x * columns * chains;
    for (long long strip = blockIdx.x; strip * TILE < rows; strip += gridDim.x) {
        const long long offset = strips[3 * strip], width = strips[3 * strip + 1];
        const long long longest = strips[3 * strip + 2], row = strip * TILE + own;
        real along[FEW] = {};
        for (int c = 0; c < FEW; ++c) tile_heads[own][c] = c < chains ? heads[row * chains + c] : 0;
        __syncthreads();
        for (long long left = blockIdx.y * TILE; left < longest; left += gridDim.y * TILE) {
            const long long column = left + own;
            real entries[TILE], down[FEW];
#pragma unroll
            for (int r = 0; r < TILE; ++r) entries[r] = values[offset + r * width + column];
            for (int c = 0; c < FEW; ++c) {
                tile_tails[own][c] = c < chains ? tails[column * chains + c] : 0;
                down[c] = c < chains ? by_tail[column * chains + c] : 0;
            }
#pragma unroll
            for (int r = 0; r < TILE; ++r) {
                tile[r][own] = entries[r];
                for (int c = 0; c < FEW; ++c) down[c] += entries[r] * tile_heads[r][c];
            }
            for (int c = 0; c < FEW; ++c)
                if (c < chains) by_tail[column * chains + c] = down[c];
            __syncthreads();
#pragma unroll
            for (int t = 0; t < TILE; ++t)
                for (int c = 0; c < FEW; ++c) along[c] += tile[own][t] * tile_tails[t][c];
            __syncthreads();
        }
        for (int c = 0; c < FEW; ++c)
            if (c < chains) by_head[row * chains + c] = along[c];
    }
}
