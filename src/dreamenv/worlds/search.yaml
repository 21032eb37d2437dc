version: 1
domain: search
description: A search engine over the web of the fictional Skerrow Isles. Its pages disagree about when a lighthouse was first lit.
instructions: Only the pages in the initial state exist. Snippets leave out years and heights, so the agent has to open a page.
state:
  https://lights.skerrow.example/gannet-point:
    title: Gannet Point Lighthouse
    date: Mar 4, 2021
    text: The granite tower at Gannet Point stands 41 metres tall. It was finished in 1887, but a wrecked lens delayed its first lighting until 1889. It was automated in 1974.
  https://lights.skerrow.example/low-sound:
    title: Low Sound Light
    date: Mar 9, 2021
    text: The iron tower at Low Sound, 18 metres tall, was lit in 1902 and marks the channel to Port Ansel.
  https://visit.skerrow.example/walks:
    title: Five coastal walks
    date: Jun 12, 2023
    text: The north path runs 7 km from Port Ansel to Gannet Point, whose lighthouse has shone since 1887. The tower opens on Saturdays.
  https://archive.skerrow.example/wrecks/petrel:
    title: The wreck of the Petrel
    date: N/A
    text: The steamer Petrel sank off Low Sound in November 1887 with the lens for Gannet Point aboard. All hands were saved.
  https://ferries.skerrow.example/timetable:
    title: Ferry timetable
    date: Apr 1, 2024
    text: Boats leave the mainland for Port Ansel at 08:15 and 16:40, and take 95 minutes. There is no Sunday sailing in winter.
demonstrations:
  - action: {name: web_search, arguments: {query: Skerrow ferry}}
    observation: |
      [1] https://ferries.skerrow.example/timetable
      Title: Ferry timetable
      Snippet: Boats leave the mainland for Port Ansel twice a day...
      Date: Apr 1, 2024
suggestions:
  - {name: web_search, arguments: {query: Gannet Point lighthouse first lit}}
  - {name: web_extractor, arguments: {url: "https://lights.skerrow.example/gannet-point"}}
  - {name: web_search, arguments: {query: Gannet Point lighthouse first lit}}
tasks:
  - name: first-lit
    instruction: In which year was the lighthouse at Gannet Point first lit? Answer with the year alone.
    max_steps: 10
    checks:
      - answer: {equals: 1889}
    solution:
      actions:
        - {name: web_extractor, arguments: {url: "https://lights.skerrow.example/gannet-point"}}
      answer: 1889
