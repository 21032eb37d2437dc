version: 1
domain: os
description: A Linux desktop with a text editor open on a packing list. Its File menu has New, Open, Save, Save As and Quit.
task: Add "compass" to the packing list and save it.
state: The home folder holds packing.txt and Documents/budget.ods. An unsaved document has a * before its title.
screen: |
  tag	name	text	class	description	position (top-left x&y)	size (w&h)
  frame	packing.txt - Editor	""			(100, 80)	(800, 600)
  menu	File	File			(100, 110)	(44, 26)
  menu	Edit	Edit			(144, 110)	(44, 26)
  push-button	Save	Save		Save the document	(820, 110)	(64, 26)
  text	document	tent, stove, map		focused	(100, 140)	(800, 510)
  label	status	Line 1, Column 17			(100, 654)	(800, 26)
suggestions:
  - pyautogui.write(", compass")
  - pyautogui.hotkey("ctrl", "s")
