void __libc_free(void *);
void free(void *memory) { __libc_free(memory); }
