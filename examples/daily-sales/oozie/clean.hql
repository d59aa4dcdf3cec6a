CREATE TABLE IF NOT EXISTS sales (invoice STRING, product STRING, quantity INT, price DECIMAL(10,3), amount DECIMAL(12,2), country STRING)
PARTITIONED BY (day DATE);

INSERT OVERWRITE TABLE sales PARTITION (day = '${DAY}')
SELECT invoiceno, upper(trim(stockcode)), quantity, unitprice, CAST(quantity * unitprice AS DECIMAL(12,2)), country
FROM read_csv('${LINES}', types => 'invoiceno STRING, stockcode STRING, quantity INT, unitprice DECIMAL(10,3)')
WHERE invoiceno NOT LIKE 'A%';
