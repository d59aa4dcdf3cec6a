<workflow-app xmlns="uri:oozie:workflow:0.5" name="daily-sales-${day}">
  <start to="clean"/>
  <action name="clean" retry-max="2" retry-interval="5">
    <hive xmlns="uri:oozie:hive-action:0.2">
      <script>clean.hql</script>
      <param>DAY=${day}</param>
      <param>LINES=${lines}</param>
    </hive>
    <ok to="report"/>
    <error to="fail"/>
  </action>
  <action name="report">
    <hive xmlns="uri:oozie:hive-action:0.2">
      <script>report.hql</script>
      <param>DAY=${day}</param>
      <param>REPORT=${report}</param>
    </hive>
    <ok to="publish"/>
    <error to="fail"/>
  </action>
  <action name="publish">
    <fs><touchz path="${report}/_SUCCESS"/></fs>
    <ok to="end"/>
    <error to="fail"/>
  </action>
  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>
  <end name="end"/>
</workflow-app>
