// Python looks for a module's name in its entry point. All of them share the bindings.
#include <Python.h>

PyMODINIT_FUNC PyInit__core();  // NOLINT: defined by module.cpp.

PyMODINIT_FUNC KERODE_ENTRY() { return PyInit__core(); }
