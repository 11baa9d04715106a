// Heat flow on a plate that is cut into strips, one for each MPI rank. Each strip stays on its rank's
// device, and at each step only its first and last rows travel.
//
//     OMPI_CC='kc cc' mpicc halo.c -o halo && mpirun -n 2 ./halo
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 512, HEIGHT = 512, STEPS = 20 };

typedef float Row[WIDTH];

// Rows 0 and `rows + 1` are copies of the neighbours' nearest rows.
static void exchange(Row *strip, int rows, int above, int below) {
    MPI_Request requests[4];
    MPI_Irecv(strip[0], WIDTH, MPI_FLOAT, above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(strip[rows + 1], WIDTH, MPI_FLOAT, below, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(strip[1], WIDTH, MPI_FLOAT, above, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(strip[rows], WIDTH, MPI_FLOAT, below, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static void relax(const Row *from, Row *to, int rows) {
    for (int y = 1; y <= rows; y++)
        for (int x = 1; x < WIDTH - 1; x++)
            to[y][x] = 0.25f * (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]);
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int first = HEIGHT * rank / ranks, rows = HEIGHT * (rank + 1) / ranks - first;
    int above = rank > 0 ? rank - 1 : MPI_PROC_NULL, below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;

    Row *now = malloc((rows + 2) * sizeof(Row)), *next = malloc((rows + 2) * sizeof(Row));
    for (int y = 0; y < rows + 2; y++)
        for (int x = 0; x < WIDTH; x++) now[y][x] = next[y][x] = (first + y + x) % 64 < 8 ? 100 : 0;

    for (int step = 0; step < STEPS; step++) {
        exchange(now, rows, above, below);
        relax(now, next, rows);
        Row *old = now;
        now = next, next = old;
    }

    double energy = 0, total;
    for (int y = 1; y <= rows; y++)
        for (int x = 0; x < WIDTH; x++) energy += now[y][x] * now[y][x];
    MPI_Reduce(&energy, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("mean square temperature %.3f\n", total / (WIDTH * HEIGHT));
    free(now), free(next);
    MPI_Finalize();
}
