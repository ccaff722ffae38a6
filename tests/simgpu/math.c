/* libsimmath.so: what CuPy calls of cuFFT and cuRAND to plan a transform in one dimension and to
 * seed a generator. Nothing is computed. A plan asks for a work area as large as its data. */
#include "sim.h"

int cufftCreate(int *plan)
{
    static _Atomic int count;
    *plan = ++count;
    return OK;
}
int cufftMakePlan1d(int plan, int length, int type, int batch, size_t *work_bytes)
{
    *work_bytes = 2 * sizeof(float) * (size_t)length * (size_t)batch;
    return OK;
}
NOOP(cufftSetAutoAllocation)
NOOP(cufftSetWorkArea)
NOOP(cufftSetStream)
NOOP(cufftExecC2C)
NOOP(cufftDestroy)

int curandCreateGenerator(void **out)
{
    static char generator;
    *out = &generator;
    return OK;
}
NOOP(curandSetPseudoRandomGeneratorSeed)
NOOP(curandSetGeneratorOffset)
NOOP(curandDestroyGenerator)
