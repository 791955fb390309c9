/* R looks for this symbol; the routines themselves are registered from Rust. */
void R_init_auxlong_extendr(void *dll);
void register_extendr_panic_hook(void);

void R_init_auxlong(void *dll) {
  register_extendr_panic_hook();
  R_init_auxlong_extendr(dll);
}
