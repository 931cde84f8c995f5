// Enough of CUDA to run kernels on one CPU core.
//
// The threads of a block are coroutines, each of which runs alone from one barrier to the next. So
// a missing barrier shows as a wrong result, every time. Odd blocks run their threads backwards.
#undef _FORTIFY_SOURCE  // It forbids jumps between stacks.
#include <math.h>
#include <setjmp.h>
#include <ucontext.h>

#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(...)

static struct { unsigned x, y; } threadIdx, blockIdx, blockDim, gridDim;

namespace shim {
static struct Thread { jmp_buf paused; bool born; char stack[1 << 15]; } threads[1024], *running;
static jmp_buf scheduler;
static void (*kernel)(void**);
static void** arguments;
static unsigned finished;

static void pause() { if (!_setjmp(running->paused)) _longjmp(scheduler, 1); }

static void live() { for (;; pause()) kernel(arguments), ++finished; }

static void resume(Thread* thread) {
    running = thread;
    if (_setjmp(scheduler)) return;
    if (running->born) _longjmp(running->paused, 1);
    static ucontext_t birth;
    getcontext(&birth);
    birth.uc_stack = {running->stack, 0, sizeof running->stack};
    makecontext(&birth, live, 0);
    running->born = true;
    setcontext(&birth);
}

// Whether all the threads of each block met the same number of barriers.
static bool launch(void (*body)(void**), const unsigned* shape, void** values) {
    kernel = body, arguments = values;
    gridDim = {shape[0], shape[1]}, blockDim = {shape[2], shape[3]};
    const unsigned count = blockDim.x * blockDim.y;
    for (unsigned block = 0; block < gridDim.x * gridDim.y; ++block) {
        blockIdx = {block % gridDim.x, block / gridDim.x};
        for (finished = 0; !finished;)
            for (unsigned turn = 0; turn < count; ++turn) {
                const unsigned thread = block % 2 ? count - 1 - turn : turn;
                threadIdx = {thread % blockDim.x, thread / blockDim.x};
                resume(threads + thread);
            }
        if (finished < count) {
            for (Thread& thread : threads) thread.born = false;
            return false;
        }
    }
    return true;
}
}  // namespace shim

static void __syncthreads() { shim::pause(); }
