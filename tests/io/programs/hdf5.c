/* All ranks write their rows of one dataset into a shared file, and each also has a file of its own. */
#include <hdf5.h>
#include <mpi.h>
#include <stdio.h>

enum { COLUMNS = 100000 };

static void save(const char *path, hid_t access, hid_t transfer, int row, int rows) {
    static double values[COLUMNS];
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t all = H5Screate_simple(2, (hsize_t[]){rows, COLUMNS}, NULL);
    hid_t own = H5Screate_simple(1, (hsize_t[]){COLUMNS}, NULL);
    hid_t dataset = H5Dcreate2(file, "field", H5T_NATIVE_DOUBLE, all, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Sselect_hyperslab(all, H5S_SELECT_SET, (hsize_t[]){row, 0}, NULL, (hsize_t[]){1, COLUMNS}, NULL);
    if (H5Dwrite(dataset, H5T_NATIVE_DOUBLE, own, all, transfer, values) < 0 || H5Dclose(dataset) < 0 ||
        H5Fclose(file) < 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int count, char **arguments) {
    int rank = 0;
    int size = 0;
    char path[32];
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    save("data/shared.h5", access, transfer, rank, size);
    (void)snprintf(path, sizeof path, "data/own%d.h5", rank);
    save(path, H5P_DEFAULT, H5P_DEFAULT, 0, 1);
    MPI_Finalize();
    return 0;
}
