<coordinator-app xmlns="uri:oozie:coordinator:0.4" name="daily-sales"
                 frequency="${coord:days(1)}" start="${start}" end="${end}" timezone="Europe/London">
  <controls>
    <timeout>${patience}</timeout>
  </controls>
  <datasets>
    <dataset name="invoice-lines" frequency="${coord:days(1)}" initial-instance="${start}" timezone="Europe/London">
      <uri-template>${inbox}/${YEAR}-${MONTH}-${DAY}.csv</uri-template>
      <done-flag></done-flag>
    </dataset>
    <dataset name="report" frequency="${coord:days(1)}" initial-instance="${start}" timezone="Europe/London">
      <uri-template>${published}/${YEAR}/${MONTH}/${DAY}</uri-template>
    </dataset>
  </datasets>
  <input-events>
    <data-in name="lines" dataset="invoice-lines"><instance>${coord:current(0)}</instance></data-in>
  </input-events>
  <output-events>
    <data-out name="report" dataset="report"><instance>${coord:current(0)}</instance></data-out>
  </output-events>
  <action>
    <workflow>
      <app-path>${application}</app-path>
      <configuration>
        <property><name>day</name><value>${coord:formatTime(coord:nominalTime(), 'yyyy-MM-dd')}</value></property>
        <property><name>lines</name><value>${coord:dataIn('lines')}</value></property>
        <property><name>report</name><value>${coord:dataOut('report')}</value></property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
