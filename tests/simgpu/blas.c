/* cuBLAS and cuBLASLt: every call succeeds and computes nothing. PyTorch takes the workspaces
 * from its own allocator, so they are still accounted for. */
#include "sim.h"
#include <stdlib.h>
#include <string.h>

enum { NOT_INITIALIZED = 1, ALLOC_FAILED = 3 };
struct handle {
    int math_mode, pointer_mode;
};

static int create(struct handle **out)
{
    return (*out = calloc(1, sizeof **out)) ? OK : ALLOC_FAILED;
}
static int destroy(struct handle *handle)
{
    free(handle);
    return OK;
}

int cublasCreate_v2(struct handle **out)
{
    return sim_open_context(sim_current) ? NOT_INITIALIZED : create(out);
}
int cublasSetMathMode(struct handle *handle, int mode)
{
    handle->math_mode = mode;
    return OK;
}
int cublasGetMathMode(struct handle *handle, int *mode)
{
    *mode = handle->math_mode;
    return OK;
}
int cublasSetPointerMode_v2(struct handle *handle, int mode)
{
    handle->pointer_mode = mode;
    return OK;
}
int cublasGetPointerMode_v2(struct handle *handle, int *mode)
{
    *mode = handle->pointer_mode;
    return OK;
}
ALIAS(cublasDestroy_v2, destroy)
NOOP(cublasSetStream_v2)
NOOP(cublasSetWorkspace_v2)
NOOP(cublasSetSmCountTarget)
NOOP(cublasSetEmulationStrategy)
NOOP(cublasSetAtomicsMode)

#define EACH_TYPE(name)                                                                            \
    NOOP(cublasS##name)                                                                            \
    NOOP(cublasD##name)                                                                            \
    NOOP(cublasC##name)                                                                            \
    NOOP(cublasZ##name)
EACH_TYPE(gemm_v2)
EACH_TYPE(gemmStridedBatched)
EACH_TYPE(gemmBatched)
EACH_TYPE(gemv_v2)
EACH_TYPE(trsm_v2)
EACH_TYPE(trsmBatched)
NOOP(cublasGemmEx)
NOOP(cublasSgemmEx)
NOOP(cublasGemmStridedBatchedEx)
NOOP(cublasGemmBatchedEx)
NOOP(cublasSdot_v2)
NOOP(cublasDdot_v2)
NOOP(cublasDotEx)
NOOP(cublasCdotu_v2)
NOOP(cublasCdotc_v2)
NOOP(cublasZdotu_v2)
NOOP(cublasZdotc_v2)

#define DESCRIPTOR(name)                                                                           \
    ALIAS(name##Create, create)                                                                    \
    ALIAS(name##Destroy, destroy)                                                                  \
    NOOP(name##SetAttribute)
DESCRIPTOR(cublasLtMatmulDesc)
DESCRIPTOR(cublasLtMatmulPreference)
DESCRIPTOR(cublasLtMatrixLayout)
ALIAS(cublasLtCreate, cublasCreate_v2)
ALIAS(cublasLtDestroy, destroy)
ALIAS(cublasLtGroupedMatrixLayoutCreate, create)
NOOP(cublasLtMatmul)

int cublasLtMatmulAlgoGetHeuristic(void *handle, void *operation, void *a, void *b, void *c,
                                   void *d, void *preference, int wanted, void *results, int *found)
{
    memset(results, 0, 96); /* one cublasLtMatmulHeuristicResult_t: usable, needing no workspace */
    *found = 1;
    return OK;
}
