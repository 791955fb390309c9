destination: build/site
template:
  bootstrap: 5

reference:
- title: Data
  contents: [auxlong_data, missing_summary, dementia]
- title: Dropout
  contents: [compare_methods, amar_test, joint_fit, mi_auxiliary, ipw_fit, tipping_point, check_fit]
- title: The outcome alone
  contents: [mixed_fit, marginal_models, gee_fit]
- title: Informative visits
  contents: [plot_visits, visit_test, visit_fit, visit_bias]
- title: Simulation
  contents: [simulate_dropout, visit_process, simulate_visits, run_study, rerun_replicate]
- title: Working with results
  contents:
  - auxlong_fit
  - auxlong_interop
  - auxlong_mi
  - auxlong_gee
  - mixed_parameters
  - completed
  - pooled_test
  - 'matches("\\.auxlong_")'
