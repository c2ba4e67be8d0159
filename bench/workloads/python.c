/* The CPython interpreter, from Debian's static library. */
#include <Python.h>

int main(int argc, char** argv) { return Py_BytesMain(argc, argv); }
