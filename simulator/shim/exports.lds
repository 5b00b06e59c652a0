/* The calls that the shim intercepts. */
{
  global:
    __open64_2; __open_2; __realpath_chk; access; close; closedir; fopen; fopen64; fstat; fstat64;
    ioctl; lstat; lstat64; mmap; mmap64; munmap; open; open64; openat; openat64; opendir; readdir;
    readdir64; readlink; realpath; stat; stat64;
  local: *;
};
