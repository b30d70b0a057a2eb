/* Writes 100,000 doubles in each of NetCDF's two formats, and reads them back. */
#include <netcdf.h>

enum { COUNT = 100000 };

static int fails_with(const char *path, int format) {
    static double values[COUNT];
    int file = 0;
    int dimension = 0;
    int variable = 0;
    return nc_create(path, format, &file) || nc_def_dim(file, "cell", COUNT, &dimension) ||
           nc_def_var(file, "pressure", NC_DOUBLE, 1, &dimension, &variable) || nc_enddef(file) ||
           nc_put_var_double(file, variable, values) || nc_close(file) || nc_open(path, NC_NOWRITE, &file) ||
           nc_get_var_double(file, variable, values) || nc_close(file);
}

int main(void) {
    return fails_with("data/classic.nc", NC_CLOBBER) || fails_with("data/hdf5.nc", NC_NETCDF4);
}
