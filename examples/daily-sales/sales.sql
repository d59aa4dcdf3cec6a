-- Daily sales per product.
CREATE EXTERNAL TABLE IF NOT EXISTS invoice_lines (
  invoice STRING, product STRING, description STRING, quantity STRING, invoice_date STRING, price STRING)
ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'
LOCATION '${INPUT}'
TBLPROPERTIES ('skip.header.line.count' = '1');

INSERT OVERWRITE DIRECTORY '${OUTPUT}' ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'
SELECT substr(invoice_date, 1, 10), product, sum(CAST(quantity AS INT) * CAST(price AS DECIMAL(10,3)))
FROM invoice_lines
GROUP BY substr(invoice_date, 1, 10), product;
