bool scale(int count) {
  float *buffer;
  cudaMalloc(&buffer, count);
  if (count > LIMIT) return false;
  cudaFree(buffer);
  return true;
}

void borrow(int count) {
  void *block = pool_take(count);
}
