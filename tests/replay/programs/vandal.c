// Changes the files in a folder by bare system calls, which no preloaded library could see.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TRY(...) (syscall(__VA_ARGS__) < 0 ? (perror(#__VA_ARGS__), exit(1)) : (void)0)

static int signals[2];

// It sleeps in the kernel while the folder is renamed, and must then find the new name.
static void *bystander(void *unused) {
  char byte;
  TRY(SYS_read, signals[0], &byte, 1);
  TRY(SYS_openat, AT_FDCWD, "renamed/b/f", O_RDONLY);
  return unused;
}

int main(int count, char **words) {
  pthread_t thread;
  if (count < 2 || pipe(signals) != 0 || pthread_create(&thread, NULL, bystander, NULL)) return 1;
  TRY(SYS_chdir, words[1]);
  TRY(SYS_write, syscall(SYS_openat, AT_FDCWD, "f", O_WRONLY | O_TRUNC), "new", 3);
  TRY(SYS_fchmod, syscall(SYS_openat, AT_FDCWD, "g", O_RDONLY), 0600);
  TRY(SYS_utimensat, AT_FDCWD, "b/f", NULL, 0);
  TRY(SYS_truncate, "b/g", 1);
  TRY(SYS_renameat2, AT_FDCWD, "a", AT_FDCWD, "renamed", 0);
  TRY(SYS_write, signals[1], "", 1);
  pthread_join(thread, NULL);
  TRY(SYS_unlinkat, AT_FDCWD, "renamed/f", 0);
  TRY(SYS_renameat2, AT_FDCWD, "b", AT_FDCWD, "renamed", RENAME_EXCHANGE);
  TRY(SYS_openat, AT_FDCWD, "renamed/f", O_RDONLY);
  if (access("b/f", F_OK) == 0 || access("a", F_OK) == 0) return 1;
  TRY(SYS_mkdirat, AT_FDCWD, "closed", 0700);
  TRY(SYS_mkdirat, AT_FDCWD, "closed/inner", 0);
  TRY(SYS_fchmodat, AT_FDCWD, "closed", 0);
  puts("all done");
  return 0;
}
