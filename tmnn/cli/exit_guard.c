/* OpenBLAS, which numpy loads, calls exit(1) when it runs out of memory, and scripts would read that as
 * "rejected". Python cannot catch such an exit, so while a command runs, a handler here replaces its code. */

#define Py_LIMITED_API 0x030B0000
#include <Python.h>
#include <stdlib.h>

static int replacement;

static void replace_code(void) {
    if (replacement) _Exit(replacement);
}

static PyObject *exit_with(PyObject *module, PyObject *arguments) {
    (void)module;
    if (!PyArg_ParseTuple(arguments, "i", &replacement)) return NULL;
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"exit_with", exit_with, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tmnn.cli.exit_guard", .m_size = -1, .m_methods = methods};

PyMODINIT_FUNC PyInit_exit_guard(void) {
    return atexit(replace_code) ? PyErr_NoMemory() : PyModule_Create(&definition);
}
