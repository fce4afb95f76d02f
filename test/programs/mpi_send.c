// Sends a large message from rank 0 to rank 1, which prints "received" if it arrived whole.
// It declares what it needs of each MPI's ABI, so that only the libraries have to be installed.
#include <stdio.h>
#include <string.h>

#ifdef OPEN_MPI
typedef void *handle;
extern char ompi_mpi_comm_world, ompi_mpi_byte;
#define WORLD &ompi_mpi_comm_world
#define BYTE &ompi_mpi_byte
#else
typedef int handle;
#define WORLD 0x44000000
#define BYTE 0x4c00010d
#endif

int MPI_Init(int *, char ***), MPI_Finalize(void), MPI_Comm_rank(handle, int *);
int MPI_Bcast(void *, int, handle, int root, handle);

static char message[4 << 20];

int main(void) {
	int rank;
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(WORLD, &rank);
	memset(message, rank == 0, sizeof message);
	MPI_Bcast(message, sizeof message, BYTE, 0, WORLD);
	if (rank == 1 && !memchr(message, 0, sizeof message))
		puts("received");
	return MPI_Finalize();
}
