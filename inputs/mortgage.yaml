# Will a loan be four months behind, or paid off, within a year? This job reads Fannie Mae's single-family loan
# files, plain or compressed, and does the ETL and training of the RAPIDS mortgage example. To make such files:
#   coppice generate mortgage --rows 1000000 --output data/mortgage
# The example trains on the first 16 performance files alone: --set data.max_files=16
data:
  train: data/mortgage/perf/Performance_{2000..2016}Q*
  csv:
    separator: "|"
    header: false
    columns: [loan_id, monthly_reporting_period, servicer, interest_rate, current_actual_upb, loan_age,
      remaining_months_to_legal_maturity, adj_remaining_months_to_maturity, maturity_date, msa,
      current_loan_delinquency_status, mod_flag, zero_balance_code, zero_balance_effective_date,
      last_paid_installment_date, foreclosed_after, disposition_date, foreclosure_costs,
      prop_preservation_and_repair_costs, asset_recovery_costs, misc_holding_expenses, holding_taxes,
      net_sale_proceeds, credit_enhancement_proceeds, repurchase_make_whole_proceeds, other_foreclosure_proceeds,
      non_interest_bearing_upb, principal_forgiveness_upb, repurchase_make_whole_proceeds_flag,
      foreclosure_principal_write_off_amount, servicing_activity_indicator]
    types: # some columns are blank throughout a file
      loan_id: integer
      monthly_reporting_period: "%m/%d/%Y"
      current_loan_delinquency_status: text # X means unknown
      servicer: text
      zero_balance_code: text
      foreclosed_after: text
      servicing_activity_indicator: text
      "*_date": text
      "*_flag": text
      "*": number

  sql_per_file: |
    WITH acquisitions AS (
      -- The file of the same quarter, in acq/ beside perf/. The folder's own name must not act as a glob.
      SELECT DISTINCT ON (loan_id) * FROM read_csv(
        regexp_replace(regexp_replace(getvariable('file'), '[*?[]', '[\0]', 'g'),
                       'perf/Performance_(\d{4}Q\d)[^/]*$', 'acq/Acquisition_\1.txt*'),
        auto_detect = false, header = false, delim = '|', quote = '', escape = '', columns = {
          loan_id: BIGINT, orig_channel: TEXT, seller_name: TEXT, orig_interest_rate: DOUBLE, orig_upb: DOUBLE,
          orig_loan_term: DOUBLE, orig_date: TEXT, first_pay_date: TEXT, orig_ltv: DOUBLE, orig_cltv: DOUBLE,
          num_borrowers: DOUBLE, dti: DOUBLE, borrower_credit_score: DOUBLE, first_home_buyer: TEXT,
          loan_purpose: TEXT, property_type: TEXT, num_units: DOUBLE, occupancy_status: TEXT, property_state: TEXT,
          zip: DOUBLE, mortgage_insurance_percent: DOUBLE, product_type: TEXT, coborrow_credit_score: DOUBLE,
          mortgage_insurance_type: DOUBLE, relocation_mortgage_indicator: TEXT})
    ), names AS (
      SELECT DISTINCT ON (seller_name) * FROM read_csv(
        regexp_replace(regexp_replace(getvariable('file'), '[*?[]', '[\0]', 'g'), 'perf/[^/]*$', 'names.csv'),
        auto_detect = false, header = false, delim = '|', columns = {seller_name: TEXT, short_name: TEXT})
    ), loans AS (
      SELECT acquisitions.* REPLACE (short_name AS seller_name) FROM acquisitions LEFT JOIN names USING (seller_name)
    ), reports AS NOT MATERIALIZED (
      SELECT row_number() OVER () AS position, monthly_reporting_period AS day, 12 * year(day) + month(day) AS month,
             coalesce(TRY_CAST(current_loan_delinquency_status AS DOUBLE), -1) AS status, *
      FROM part
    ), histories AS (
      SELECT loan_id, max(status) >= 1 AS ever_30, max(status) >= 3 AS ever_90, max(status) >= 6 AS ever_180,
             coalesce(min(day) FILTER (status >= 1), DATE '1970-01-01') AS delinquency_30,
             coalesce(min(day) FILTER (status >= 3), DATE '1970-01-01') AS delinquency_90,
             coalesce(min(day) FILTER (status >= 6), DATE '1970-01-01') AS delinquency_180
      FROM reports GROUP BY loan_id
    ), outlooks AS (
      SELECT position, min(coalesce(current_actual_upb, 999999999)) OVER year_ahead AS upb_12,
             (max(status) OVER year_ahead > 3 OR upb_12 = 0)::INTEGER AS delinquency_12
      FROM reports
      WINDOW year_ahead AS (PARTITION BY loan_id ORDER BY month RANGE BETWEEN CURRENT ROW AND 11 FOLLOWING)
    ), joined AS (
      SELECT * REPLACE (status AS current_loan_delinquency_status)
      FROM reports JOIN outlooks USING (position) LEFT JOIN histories USING (loan_id) LEFT JOIN loans USING (loan_id)
    )
    -- A blank is -1. Text stays text, which makes it a category with the same code in every file.
    SELECT loan_id, delinquency_12, seller_name, upb_12, COLUMNS('^ever_|^delinquency_\d+0$'),
      coalesce(COLUMNS([
        'first_home_buyer', 'loan_purpose', 'mod_flag', 'occupancy_status', 'orig_channel', 'product_type',
        'property_state', 'property_type', 'relocation_mortgage_indicator', 'repurchase_make_whole_proceeds_flag',
        'servicer', 'servicing_activity_indicator', 'zero_balance_code']), '-1'),
      coalesce(COLUMNS([
        'adj_remaining_months_to_maturity', 'asset_recovery_costs', 'borrower_credit_score', 'coborrow_credit_score',
        'credit_enhancement_proceeds', 'current_actual_upb', 'current_loan_delinquency_status', 'dti',
        'foreclosure_costs', 'foreclosure_principal_write_off_amount', 'holding_taxes', 'interest_rate', 'loan_age',
        'misc_holding_expenses', 'mortgage_insurance_percent', 'mortgage_insurance_type', 'msa', 'net_sale_proceeds',
        'non_interest_bearing_upb', 'num_borrowers', 'num_units', 'orig_cltv', 'orig_interest_rate', 'orig_loan_term',
        'orig_ltv', 'orig_upb', 'other_foreclosure_proceeds', 'principal_forgiveness_upb',
        'prop_preservation_and_repair_costs', 'remaining_months_to_legal_maturity', 'repurchase_make_whole_proceeds',
        'zip']), -1)::FLOAT
    FROM joined ORDER BY position

  label: delinquency_12
  # In order of name. The loan's whole history (ever_30, delinquency_30, ...) and upb_12 would give the label away.
  features: [adj_remaining_months_to_maturity, asset_recovery_costs, borrower_credit_score, coborrow_credit_score,
    credit_enhancement_proceeds, current_actual_upb, current_loan_delinquency_status, dti, first_home_buyer,
    foreclosure_costs, foreclosure_principal_write_off_amount, holding_taxes, interest_rate, loan_age, loan_purpose,
    misc_holding_expenses, mod_flag, mortgage_insurance_percent, mortgage_insurance_type, msa, net_sale_proceeds,
    non_interest_bearing_upb, num_borrowers, num_units, occupancy_status, orig_channel, orig_cltv, orig_interest_rate,
    orig_loan_term, orig_ltv, orig_upb, other_foreclosure_proceeds, principal_forgiveness_upb, product_type,
    prop_preservation_and_repair_costs, property_state, property_type, relocation_mortgage_indicator,
    remaining_months_to_legal_maturity, repurchase_make_whole_proceeds, repurchase_make_whole_proceeds_flag, servicer,
    servicing_activity_indicator, zero_balance_code, zip]
  group: loan_id # a loan's months are alike, so it is held out whole
  test_size: 0.2

model:
  type: boosting
  params:
    objective: reg:squarederror # on the 0/1 label, as in the example
    n_estimators: 100
    grow_policy: lossguide
    max_depth: 8
    max_leaves: 256
    learning_rate: 0.1
    gamma: 0.1
    reg_alpha: 0.9
    reg_lambda: 1
    min_child_weight: 30
    subsample: 1
    scale_pos_weight: 2

output: runs/mortgage
