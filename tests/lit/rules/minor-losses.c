// RUN: %check
// What a call loses while it reports a failure, and objects as small as a number, are notes.
#include <Python.h>

PyObject *failing_note(PyObject *source, size_t count) {
  double *work = malloc(count * sizeof(double));
  // CHECK: :[[#@LINE-1]]:{{[0-9]+}}: note[unreleased-buffer]
  if (!PyList_Check(source)) return NULL;
  free(work);
  Py_RETURN_NONE;
}

PyObject *shortcut_bad(PyObject *source, size_t count) {
  double *work = malloc(count * sizeof(double));
  // CHECK: :[[#@LINE-1]]:{{[0-9]+}}: warning[unreleased-buffer]
  if (!PyList_Check(source)) return PyLong_FromLong(0);
  free(work);
  Py_RETURN_NONE;
}

PyObject *failing_with_an_array_bad(PyObject *source, npy_intp *shape) {
  PyObject *table = PyArray_SimpleNew(2, shape, NPY_DOUBLE);
  // CHECK: :[[#@LINE-1]]:{{[0-9]+}}: warning[leaked-reference]
  if (!table) return NULL;
  if (!PyList_Check(source)) return NULL;
  return table;
}

void number_note(PyObject *list) {
  PyList_Append(list, PyFloat_FromDouble(1));
  // CHECK: :[[#@LINE-1]]:{{[0-9]+}}: note[leaked-reference]
}

void numbers_bad(PyObject *list, int count) {
  for (int at = 0; at < count; ++at) PyList_Append(list, PyFloat_FromDouble(at));
  // CHECK: :[[#@LINE-1]]:{{[0-9]+}}: warning[leaked-reference]
}

int status_note(PyObject *source, size_t count) {
  double *work = malloc(count * sizeof(double));
  // CHECK: :[[#@LINE-1]]:{{[0-9]+}}: note[unreleased-buffer]
  if (!PyList_Check(source)) return -1;
  free(work);
  return 0;
}

PyObject *lent_to_a_slot_bad(PyTypeObject *type, const char *data) {
  PyObject *arguments = Py_BuildValue("(s)", data);
  // CHECK: :[[#@LINE-1]]:{{[0-9]+}}: warning[leaked-reference]
  return type->tp_new(type, arguments, NULL);
}

void events_bad(int count) {
  for (int at = 0; at < count; ++at) {
    cudaEvent_t mark;
    cudaEventCreate(&mark);
    // CHECK: :[[#@LINE-1]]:{{[0-9]+}}: warning[unreleased-buffer]
  }
}

struct Signal { npy_intp length; float *data; };

static PyObject *as_array(struct Signal *signal) {
  return PyArray_SimpleNewFromData(1, &signal->length, 11, signal->data);
}

void array_bad(PyObject *list, struct Signal *signal) {
  PyList_Append(list, as_array(signal));
  // CHECK: :[[#@LINE-1]]:{{[0-9]+}}: warning[leaked-reference]
}
