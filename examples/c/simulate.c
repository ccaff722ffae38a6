/* A simulation that keeps too much: it logs each step, and stops in time.
 *
 *     cc simulate.c $(pkg-config --cflags --libs reclaim) -o simulate
 *     ./simulate 100M && reclaim report simulate.csv
 */
#include <reclaim.h>

#include <stdio.h>
#include <stdlib.h>

enum { MOST_STEPS = 200, CELLS = 1 << 18, SWEEPS = 2 };

static const double mib = 1 << 20;

/* Runs on the library's thread, so it leaves the stopping to the loop. */
static void warn(uint64_t use_bytes, uint64_t limit_bytes, void *program)
{
    fprintf(stderr, "%s: %.1f MiB is over the limit of %.0f MiB\n", (const char *)program,
            (double)use_bytes / mib, (double)limit_bytes / mib);
}

/* Returns the field after one more step, newly allocated. */
static double *advance(const double *before)
{
    double *field = (double *)malloc(CELLS * sizeof *field);
    if (!field)
        return NULL;
    for (int i = 0; i < CELLS; i++)
        field[i] = before ? before[i] : i == 0;
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (int i = 1; i < CELLS - 1; i++)
            field[i] = (field[i - 1] + field[i + 1] + 1e-9) / 2;
    return field;
}

static int simulate(rc_log *log)
{
    double *history[MOST_STEPS];
    int steps = 0;
    while (steps < MOST_STEPS && !rc_limit_reached()) {
        double *field = advance(steps ? history[steps - 1] : NULL);
        if (!field)
            break;
        history[steps++] = field;
        rc_field row[] = {rc_field_integer("step", steps), rc_field_real("heat", field[1])};
        if (rc_log_row(log, row, 2) != RC_OK)
            fprintf(stderr, "%s\n", rc_last_error());
    }
    for (int i = 0; i < steps; i++)
        free(history[i]);
    return steps;
}

int main(int argc, char **argv)
{
    uint64_t limit_bytes;
    rc_log *log;
    if (rc_limit_parse(argc > 1 ? argv[1] : "100M", &limit_bytes) != RC_OK ||
        rc_limit_set(limit_bytes, warn, argv[0]) != RC_OK ||
        rc_log_open("simulate.csv", &log) != RC_OK) {
        fprintf(stderr, "%s\n", rc_last_error());
        return 1;
    }

    rc_scope *scope;
    rc_measurement m;
    if (rc_scope_begin(&scope) == RC_OK) {
        int steps = simulate(log);
        rc_trim();
        rc_scope_end(scope, &m);
        printf("%d steps in %.2f s: peak +%.0f MiB, %+.0f MiB at the end\n", steps, m.seconds,
               (double)m.host.peak_bytes / mib, (double)m.host.delta_bytes / mib);
    }
    rc_limit_clear();
    return rc_log_close(log) != RC_OK;
}
