// Runs a command as a container does that forbids some system calls: forbid WHAT,... COMMAND...
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct sock_filter program[64];
static unsigned short length;

static void add(unsigned short code, unsigned value, unsigned char skip) {
  program[length++] = (struct sock_filter){code, 0, skip, value};
}

// With flags, only if the first argument has one of them.
static void forbid(unsigned call, unsigned flags, unsigned error) {
  add(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr), 0);
  add(BPF_JMP | BPF_JEQ | BPF_K, call, flags ? 3 : 1);
  if (flags) {
    add(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args), 0);
    add(BPF_JMP | BPF_JSET | BPF_K, flags, 1);
  }
  add(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error, 0);
}

int main(int count, char **words) {
  if (count < 3) return 125;
  unsigned flags = strstr(words[1], "netns") ? CLONE_NEWNET : 0;
  if (strstr(words[1], "namespaces"))
    flags = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWIPC;
  if (flags) {
    forbid(SYS_unshare, flags, EPERM);
    forbid(SYS_clone, flags, EPERM);
    forbid(SYS_clone3, 0, ENOSYS);
  }
  if (strstr(words[1], "landlock")) forbid(SYS_landlock_create_ruleset, 0, ENOSYS);
  if (strstr(words[1], "ptrace")) forbid(SYS_ptrace, 0, EPERM);
  if (strstr(words[1], "mount_setattr")) forbid(SYS_mount_setattr, 0, ENOSYS);
  add(BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0);
  struct sock_fprog filter = {length, program};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
    execvp(words[2], words + 2);
  perror("forbid");
  return 125;
}
