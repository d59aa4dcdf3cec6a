-- The daily sales pipeline as three scheduled queries. A shop puts each day's invoice lines in /inbox/sales/DATE.csv,
-- and has no file on the days when it is closed.
--
--   skep sql -f schedule.sql
--   skep dfs -mkdir -p /inbox/sales && skep dfs -chmod 700 /inbox && skep dfs -put *.csv /inbox/sales
--   skep backfill clean_sales --from 2010-12-01 --to 2011-12-09

CREATE TABLE sales (invoice STRING, product STRING, quantity INT, price DECIMAL(10,3), amount DECIMAL(12,2), country STRING)
PARTITIONED BY (day DATE);
CREATE TABLE product_days (product STRING, units BIGINT, net DECIMAL(14,2)) PARTITIONED BY (day DATE);
CREATE TABLE day_totals (products BIGINT, units BIGINT, net DECIMAL(14,2)) PARTITIONED BY (day DATE);

CREATE SCHEDULED QUERY clean_sales
EVERY DAY AT '21:00' TIME ZONE 'Europe/London'
WAIT FOR FILE '/inbox/sales/${nominal_date}.csv' TIMEOUT 8 HOURS THEN SKIP
RETRY 2 TIMES AFTER 5 MINUTES
AS $$
  INSERT OVERWRITE TABLE sales PARTITION (day = '${nominal_date}')
  SELECT invoiceno, upper(trim(stockcode)), quantity, unitprice, CAST(quantity * unitprice AS DECIMAL(12,2)), country
  FROM read_csv('/inbox/sales/${nominal_date}.csv', types => 'invoiceno STRING, stockcode STRING, quantity INT, unitprice DECIMAL(10,3)')
  WHERE invoiceno NOT LIKE 'A%';

  -- If this fails, the rows above are never seen.
  ASSERT NOT EXISTS (SELECT 1 FROM sales WHERE day = DATE '${nominal_date}' AND (amount IS NULL OR price < 0))
  AS 'a line has no amount, or a negative price';
$$;

CREATE SCHEDULED QUERY sales_by_product
EVERY DAY AT '21:00' TIME ZONE 'Europe/London'
WAIT FOR SCHEDULED QUERY clean_sales
AS INSERT OVERWRITE TABLE product_days PARTITION (day = '${nominal_date}')
   SELECT product, sum(quantity), sum(amount) FROM sales WHERE day = DATE '${nominal_date}' GROUP BY product;

CREATE SCHEDULED QUERY sales_by_day
EVERY DAY AT '21:00' TIME ZONE 'Europe/London'
WAIT FOR SCHEDULED QUERY sales_by_product
DEADLINE 10 HOURS
AS INSERT OVERWRITE TABLE day_totals PARTITION (day = '${nominal_date}')
   SELECT count(*), sum(units), sum(net) FROM product_days WHERE day = DATE '${nominal_date}';
