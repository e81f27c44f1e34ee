// A module built for any CPU, which says what the other modules may use on this one.
#include <Python.h>

#include "level.hpp"

PyMODINIT_FUNC PyInit__cpu() {  // NOLINT: Python fixes the name.
  static PyMethodDef functions[] = {
      {"level",
       [](PyObject*, PyObject*) { return PyLong_FromLong(kerode::cpu::level()); },
       METH_NOARGS, nullptr},
      {}};
  static PyModuleDef module{};
  module.m_base = PyModuleDef_HEAD_INIT;
  module.m_name = "_cpu";
  module.m_methods = functions;
  return PyModuleDef_Init(&module);
}
