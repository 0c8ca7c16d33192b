// RUN: %check
int early_exit_bad(int n) {
  float *a = new (std::nothrow) float[n];
  // CHECK: :[[#@LINE-1]]:14: {{.*}}[unreleased-buffer] host memory in 'a' is lost on an early exit
  if (!a) return 1;
  if (n > 9) return 2;
  delete[] a;
  return 0;
}

int released_ok(int n) {
  float *a = new (std::nothrow) float[n];
  if (!a) return 1;
  delete[] a;
  return 0;
}

void placed_ok(void *room, int n) {
  float *a = new (room) float[n];
  a[0] = 1;
}
