apiVersion: example.com/v1
kind: Website
metadata:
  name: home
spec:
  pages: home-pages
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: home-pages
data:
  index.html: <h1>Hello</h1>
