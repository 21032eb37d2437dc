version: 1
domain: android
description: An Android phone with its alarm clock open. The app also has Timer and Stopwatch tabs, and Add alarm opens a time picker.
task: Switch on the weekday alarm, and add one for 09:15.
screen: |
  [0] TextView text="Alarms" id=clock:id/title bounds=[48,96][400,192]
  [1] TextView text="06:30 Mon-Fri" id=clock:id/time bounds=[48,260][700,400] clickable
  [2] Switch text="Off" desc="06:30 alarm" id=clock:id/toggle bounds=[880,280][1032,380] clickable
  [3] TextView text="08:00 Sat, Sun" id=clock:id/time bounds=[48,440][700,580] clickable
  [4] Switch text="On" desc="08:00 alarm" id=clock:id/toggle bounds=[880,460][1032,560] clickable checked
  [5] Button desc="Add alarm" id=clock:id/add bounds=[456,1900][624,2068] clickable
  [6] Button text="Timer" id=clock:id/tab bounds=[0,2160][540,2300] clickable
  [7] Button text="Stopwatch" id=clock:id/tab bounds=[540,2160][1080,2300] clickable
suggestions:
  - {action_type: click, index: 2}
  - {action_type: click, index: 5}
tasks:
  - name: weekday-alarm
    instruction: Switch on the weekday alarm.
    max_steps: 5
    checks:
      - call: {pattern: '"click", "index": 2\b', times: 1}
    solution:
      actions:
        - {action_type: click, index: 2}
