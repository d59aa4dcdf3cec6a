-- Loading the daily files as they are
CREATE DATABASE IF NOT EXISTS demo;
USE demo;
CREATE TABLE IF NOT EXISTS raw_sales (
  order_id STRING, sold_at STRING, store STRING, product STRING, quantity STRING, unit_price STRING)
ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'
TBLPROPERTIES ('skip.header.line.count' = '1');
LOAD DATA LOCAL INPATH '${files}' OVERWRITE INTO TABLE raw_sales;

-- Cleaning them into Parquet, one partition a day
CREATE TABLE IF NOT EXISTS sales (
  order_id BIGINT, sold_at TIMESTAMP, store STRING, product STRING, quantity INT, amount DECIMAL(12,2))
PARTITIONED BY (day DATE)
STORED AS PARQUET;
INSERT OVERWRITE TABLE sales PARTITION (day)
SELECT CAST(order_id AS BIGINT), CAST(sold_at AS TIMESTAMP), initcap(trim(store)), product, CAST(quantity AS INT),
       CAST(CAST(quantity AS INT) * CAST(unit_price AS DECIMAL(8,2)) AS DECIMAL(12,2)),
       CAST(substr(sold_at, 1, 10) AS DATE)
FROM raw_sales
WHERE unit_price <> '';

-- Revenue by quarter
SELECT quarter(day) AS quarter, count(*) AS sales, sum(amount) AS revenue
FROM sales GROUP BY quarter(day) ORDER BY quarter;

-- Each store's best product in December
SELECT store, product, revenue FROM (
  SELECT store, product, sum(amount) AS revenue,
         rank() OVER (PARTITION BY store ORDER BY sum(amount) DESC) AS place
  FROM sales WHERE day >= DATE '2025-12-01' GROUP BY store, product) ranked
WHERE place = 1 ORDER BY store;

-- Scheduling a nightly summary, and backfilling the last three days
CREATE TABLE IF NOT EXISTS store_days (store STRING, sales BIGINT, revenue DECIMAL(14,2)) PARTITIONED BY (day DATE);
CREATE OR REPLACE SCHEDULED QUERY demo_store_days
EVERY DAY AT '23:00' TIME ZONE 'Europe/London'
WAIT FOR PARTITION sales (day = '${nominal_date}') TIMEOUT 6 HOURS THEN SKIP
AS $$
  INSERT OVERWRITE TABLE store_days PARTITION (day = '${nominal_date}')
  SELECT store, count(*), sum(amount) FROM sales WHERE day = DATE '${nominal_date}' GROUP BY store;
  ASSERT (SELECT count(*) FROM store_days WHERE day = DATE '${nominal_date}') = 5 AS 'a store has no sales';
$$;
BACKFILL demo_store_days FROM '2025-12-29' TO '2025-12-31';

-- What the scheduler ran
SELECT nominal_date, state, sum(revenue) AS revenue
FROM sys.schedule_runs JOIN store_days ON day = nominal_date
WHERE schedule = 'demo_store_days' GROUP BY nominal_date, state ORDER BY nominal_date;

-- The MapReduce stages of a query
EXPLAIN SELECT store, sum(amount) FROM sales WHERE day >= DATE '2025-07-01' GROUP BY store;
